import numpy as np


class NeuralNetwork:
    def __init__(self, layers):
        self.W = [np.random.uniform(-0.8, 0.8, (m + 1, n)) for m, n in zip(layers, layers[1:])]

    def fit(self, X, y, learning_rate=0.1, steps=8000):
        for k in range(steps):
            i = np.random.randint(len(X))
            a = [X[i]]
            for w in self.W:
                a.append(np.tanh(np.append(a[-1], 1) @ w))
            deltas = [(y[i] - a[-1]) * (1 - a[-1] ** 2)]
            for l in range(len(self.W) - 1, 0, -1):
                deltas.append(self.W[l][:-1] @ deltas[-1] * (1 - a[l] ** 2))
            deltas.reverse()
            for l in range(len(self.W)):
                self.W[l] += learning_rate * np.outer(np.append(a[l], 1), deltas[l])

    def predict(self, x):
        for w in self.W:
            x = np.tanh(np.append(x, 1) @ w)
        return x


if __name__ == "__main__":
    nn = NeuralNetwork([2, 4, 3, 1])
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    y = np.array([0, 1, 1, 0])
    nn.fit(X, y)
    for e in X:
        print(e, nn.predict(e))
