import math
import random


class Node:
    def __init__(self, fan_in):
        self.weights = [random.uniform(-1, 1) for _ in range(fan_in)]
        self.bias = random.uniform(-1, 1)
        self.value = 0.0
        self.delta = 0.0

    def activate(self, inputs):
        s = self.bias + sum(w * x for w, x in zip(self.weights, inputs))
        self.value = 1 / (1 + math.exp(-s))
        return self.value


class Net:
    def __init__(self, shape):
        self.layers = [[Node(a) for _ in range(b)] for a, b in zip(shape, shape[1:])]

    def predict(self, values):
        for layer in self.layers:
            values = [node.activate(values) for node in layer]
        return values

    def teach(self, inputs, wanted, rate):
        got = self.predict(inputs)
        hidden, output = self.layers
        for node, w in zip(output, wanted):
            node.delta = (w - node.value) * node.value * (1 - node.value)
        for j, node in enumerate(hidden):
            node.delta = sum(o.delta * o.weights[j] for o in output) * node.value * (1 - node.value)
        for node in hidden + output:
            for i in range(len(node.weights)):
                node.weights[i] += rate * node.delta * node.value
            node.bias += rate * node.delta
        return sum((w - g) ** 2 for w, g in zip(wanted, got))


random.seed(3)
net = Net([2, 3, 1])
cases = [([0, 0], [0]), ([0, 1], [1]), ([1, 0], [1]), ([1, 1], [0])]
for generation in range(2000):
    error = 0
    for inputs, wanted in cases:
        error += net.teach(inputs, wanted, 0.4)
    if generation % 500 == 0:
        print("error:", error)
