import random

import numpy as np


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def sigmoid_prime(z):
    return sigmoid(z) * (1 - sigmoid(z))


class Network(object):
    def __init__(self, sizes):
        self.biases = [np.random.randn(n, 1) for n in sizes[1:]]
        self.weights = [np.random.randn(n, m) for m, n in zip(sizes, sizes[1:])]

    def feedforward(self, a):
        for b, w in zip(self.biases, self.weights):
            a = sigmoid(w @ a + b)
        return a

    def backprop(self, x, y):
        acts, zs = [x], []
        for b, w in zip(self.biases, self.weights):
            zs.append(w @ acts[-1] + b)
            acts.append(sigmoid(zs[-1]))
        delta = (acts[-1] - y) * sigmoid_prime(zs[-1])
        gb, gw = [delta], [delta @ acts[-2].T]
        for l in range(2, len(acts)):
            delta = (self.weights[-l + 1].T @ delta) * sigmoid_prime(zs[-l])
            gb.insert(0, delta)
            gw.insert(0, delta @ acts[-l - 1].T)
        return gb, gw

    def learn(self, batch, eta):
        nb = [np.zeros(b.shape) for b in self.biases]
        nw = [np.zeros(w.shape) for w in self.weights]
        for x, y in batch:
            gb, gw = self.backprop(x, y)
            nb = [s + g for s, g in zip(nb, gb)]
            nw = [s + g for s, g in zip(nw, gw)]
        self.weights = [w - eta / len(batch) * g for w, g in zip(self.weights, nw)]
        self.biases = [b - eta / len(batch) * g for b, g in zip(self.biases, nb)]

    def SGD(self, data, epochs, size, eta, test):
        for e in range(epochs):
            random.shuffle(data)
            for batch in [data[k : k + size] for k in range(0, len(data), size)]:
                self.learn(batch, eta)
            hits = sum(np.argmax(self.feedforward(x)) == np.argmax(y) for x, y in test)
            print("Epoch {}: {} / {}".format(e, hits, len(test)))


if __name__ == "__main__":
    points = [np.random.randn(5, 1) for _ in range(300)]
    pairs = [(p, np.eye(3)[:, [np.argmax(p[:3])]]) for p in points]
    Network([5, 8, 6, 3]).SGD(pairs[:250], 15, 10, 3.0, pairs[250:])
