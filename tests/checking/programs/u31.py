from math import exp
from random import random, seed


def make_network(n_in, n_hidden, n_out):
    return [
        [{"weights": [random() for _ in range(n_in + 1)]} for _ in range(n_hidden)],
        [{"weights": [random() for _ in range(n_hidden + 1)]} for _ in range(n_out)],
    ]


def forward(network, row):
    values = row[:-1]
    for layer in network:
        for neuron in layer:
            total = neuron["weights"][-1]
            for w, v in zip(neuron["weights"], values):
                total += w * v
            neuron["output"] = 1.0 / (1.0 + exp(-total))
        values = [neuron["output"] for neuron in layer]
    return values


def backward(network, expected):
    for i in reversed(range(len(network))):
        for j, neuron in enumerate(network[i]):
            if i == len(network) - 1:
                error = neuron["output"] - expected[j]
            else:
                error = sum(n["weights"][j] * n["delta"] for n in network[i + 1])
            neuron["delta"] = error * neuron["output"] * (1.0 - neuron["output"])


def update(network, row, l_rate):
    for i, layer in enumerate(network):
        inputs = row[:-1] if i == 0 else [n["output"] for n in network[i - 1]]
        for neuron in layer:
            for j in range(len(inputs)):
                neuron["weights"][j] -= l_rate * neuron["delta"] * inputs[j]
            neuron["weights"][-1] -= l_rate * neuron["delta"]


def train(network, rows, l_rate, n_epoch):
    for epoch in range(n_epoch):
        sum_error = 0
        for row in rows:
            outputs = forward(network, row)
            expected = [0, 0]
            expected[row[-1]] = 1
            sum_error += sum((e - o) ** 2 for e, o in zip(expected, outputs))
            backward(network, expected)
            update(network, row, l_rate)
        print(">epoch=%d, error=%.3f" % (epoch, sum_error))


seed(1)
dataset = [
    [2.7, 2.5, 0],
    [1.4, 2.3, 0],
    [3.3, 4.4, 0],
    [1.3, 1.8, 0],
    [7.6, 2.7, 1],
    [5.3, 2.0, 1],
    [6.9, 1.7, 1],
    [8.6, -0.2, 1],
]
train(make_network(2, 3, 2), dataset, 0.5, 40)
