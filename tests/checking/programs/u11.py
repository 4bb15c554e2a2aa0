import numpy as np

rng = np.random.default_rng(5)


class Parameter:
    def __init__(self, data):
        self.data = data
        self.grad = np.zeros_like(data)


class Linear:
    def __init__(self, fan_in, fan_out):
        self.W = Parameter(rng.normal(size=(fan_out, fan_in)) / np.sqrt(fan_in))
        self.b = Parameter(np.zeros(fan_out))

    def __call__(self, x):
        self.x = x
        return x @ self.W.data.T + self.b.data

    def backward(self, g):
        self.W.grad += g.T @ self.x
        self.b.grad += g.sum(0)
        return g @ self.W.data


class LeakyReLU:
    def __call__(self, x):
        self.slope = np.where(x > 0, 1.0, 0.01)
        return x * self.slope

    def backward(self, g):
        return g * self.slope


class SGD:
    def __init__(self, params, lr):
        self.params, self.lr = params, lr

    def zero_grad(self):
        for p in self.params:
            p.grad.fill(0)

    def step(self):
        for p in self.params:
            p.data -= self.lr * p.grad


def cross_entropy(logits, labels):
    z = logits - logits.max(1, keepdims=True)
    logp = z - np.log(np.exp(z).sum(1, keepdims=True))
    g = np.exp(logp)
    g[np.arange(len(labels)), labels] -= 1
    return -logp[np.arange(len(labels)), labels].mean(), g / len(labels)


y = rng.integers(0, 4, 400)
X = rng.normal(size=(4, 6))[y] + 0.8 * rng.normal(size=(400, 6))
model = [Linear(6, 16), LeakyReLU(), Linear(16, 10), LeakyReLU(), Linear(10, 4)]
opt = SGD([p for m in model if isinstance(m, Linear) for p in (m.W, m.b)], lr=0.1)

for step in range(600):
    idx = rng.choice(len(X), 24, replace=False)
    opt.zero_grad()
    out = X[idx]
    for m in model:
        out = m(out)
    loss, g = cross_entropy(out, y[idx])
    for m in model[::-1]:
        g = m.backward(g)
    opt.step()
    if step % 100 == 0:
        print(f"step {step}: {loss:.4f}")
