import numpy as np


class Regressor:
    def __init__(self, n):
        self.p = [np.random.randn(n, 1), np.zeros((n, 1)), np.random.randn(1, n) / n, np.zeros((1, 1))]
        self.cache = [np.zeros_like(a) for a in self.p]

    def step(self, x, y, lr=0.005, decay=0.9):
        A, a, B, b = self.p
        h = np.tanh(A @ x + a)
        r = B @ h + b - y
        do = 2 * r / x.shape[1]
        dh = B.T @ do * (1 - h**2)
        grads = [dh @ x.T, dh.sum(1, keepdims=True), do @ h.T, do.sum(1, keepdims=True)]
        for i, g in enumerate(grads):
            self.cache[i] = decay * self.cache[i] + (1 - decay) * g * g
            self.p[i] = self.p[i] - lr * g / (np.sqrt(self.cache[i]) + 1e-7)
        return np.mean(r**2)


np.random.seed(9)
x = np.linspace(-2, 2, 50)[None, :]
y = np.abs(x) - 0.3 * x
model = Regressor(12)
for i in range(1500):
    err = model.step(x, y)
    if i % 300 == 0:
        print(i, err)
