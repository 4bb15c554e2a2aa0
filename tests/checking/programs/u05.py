import numpy as np


def tanh_grad(a):
    return 1.0 - a**2


class DeepNet:
    def __init__(self, dims, seed=0):
        rs = np.random.RandomState(seed)
        self.w = [rs.randn(o, i) * 0.3 for i, o in zip(dims, dims[1:])]
        self.b = [np.zeros((o, 1)) for o in dims[1:]]

    def forward(self, X):
        zs, acts = [], [X]
        for k, (w, b) in enumerate(zip(self.w, self.b)):
            zs.append(w @ acts[-1] + b)
            acts.append(zs[-1] if k == len(self.w) - 1 else np.tanh(zs[-1]))
        return zs, acts

    def backward(self, zs, acts, Y):
        dz = (acts[-1] - Y) / Y.shape[1]
        grads = []
        for k in reversed(range(len(self.w))):
            grads.append((dz @ acts[k].T, dz.sum(axis=1, keepdims=True)))
            if k:
                dz = self.w[k].T @ dz * tanh_grad(zs[k - 1])
        return grads[::-1]

    def fit(self, X, Y, lr=0.05, epochs=600):
        for e in range(epochs):
            zs, acts = self.forward(X)
            for k, (dw, db) in enumerate(self.backward(zs, acts, Y)):
                self.w[k] -= lr * dw
                self.b[k] -= lr * db
            if e % 100 == 0:
                print("cost:", 0.5 * np.mean((acts[-1] - Y) ** 2))


X = np.random.RandomState(1).uniform(-1, 1, (2, 80))
Y = 0.5 * X[:1] - 0.4 * X[1:] ** 2
DeepNet([2, 6, 4, 1]).fit(X, Y)
