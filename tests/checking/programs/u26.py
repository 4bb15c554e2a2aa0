import numpy as np


class Layer:
    def __init__(self, n_in, n_out, squash):
        self.W = np.random.randn(n_out, n_in) * 0.5
        self.b = np.zeros(n_out)
        self.dW = np.zeros((n_out, n_in))
        self.db = np.zeros(n_out)
        self.squash = squash

    def forward(self, x):
        self.x = x
        z = self.W @ x + self.b
        self.y = np.tanh(z) if self.squash else z
        return self.y

    def backward(self, dy):
        dz = dy * (1 - self.y**2) if self.squash else dy
        self.dW += np.outer(dz, self.x)
        self.db += dz
        return self.W.T @ dz

    def apply(self, lr, count):
        self.W -= lr * self.dW / count
        self.b -= lr * self.db / count


np.random.seed(4)
xs = np.random.uniform(-1, 1, (20, 2))
ys = xs[:, :1] * xs[:, 1:]
first, second = Layer(2, 6, True), Layer(6, 1, False)

for epoch in range(150):
    total = 0.0
    for x, y in zip(xs, ys):
        diff = second.forward(first.forward(x)) - y
        total += 0.5 * float(diff @ diff)
        first.backward(second.backward(diff))
    first.apply(0.01, len(xs))
    second.apply(0.01, len(xs))
    if epoch % 25 == 0:
        print(f"{epoch}: {total / len(xs):.5f}")
