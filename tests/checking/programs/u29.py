import numpy as np

rng = np.random.default_rng(3)


class Dense:
    def __init__(self, n_in, n_out):
        self.w = rng.normal(0, np.sqrt(2 / n_in), (n_in, n_out))
        self.b = np.zeros(n_out)

    def forward(self, x):
        self.x = x
        return x @ self.w + self.b

    def backward(self, grad, lr):
        w_before = self.w
        self.w -= lr * (self.x.T @ grad)
        self.b -= lr * grad.sum(axis=0)
        return grad @ w_before.T


class ReLU:
    def forward(self, x):
        self.on = x > 0
        return x * self.on

    def backward(self, grad, lr):
        return grad * self.on


def batches(X, y, size):
    order = rng.permutation(len(X))
    for i in range(0, len(X), size):
        yield X[order[i : i + size]], y[order[i : i + size]]


y = rng.integers(3, size=320)
X = rng.normal(size=(3, 5))[y] + rng.normal(size=(320, 5))
layers = [Dense(5, 14), ReLU(), Dense(14, 9), ReLU(), Dense(9, 3)]

for epoch in range(25):
    losses = []
    for xb, yb in batches(X, y, 16):
        out = xb
        for layer in layers:
            out = layer.forward(out)
        p = np.exp(out - out.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        losses.append(-np.log(p[np.arange(len(yb)), yb]).mean())
        grad = (p - np.eye(3)[yb]) / len(yb)
        for layer in reversed(layers):
            grad = layer.backward(grad, 0.02)
    print("epoch %d  loss %.4f" % (epoch + 1, np.mean(losses)))
