import numpy as np

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 4))
y = np.argmax(X[:, :3] * X[:, 3:], axis=1)


def loss_and_grads(p, X, y):
    h = np.maximum(0, X @ p["W1"] + p["b1"])
    s = h @ p["W2"] + p["b2"]
    q = np.exp(s - s.max(1, keepdims=True))
    q /= q.sum(1, keepdims=True)
    loss = -np.log(q[np.arange(len(y)), y]).mean()
    ds = (q - np.eye(3)[y]) / len(y)
    dh = ds @ p["W2"].T * (h > 0)
    return loss, {"W1": X.T @ dh, "b1": dh.sum(0), "W2": h.T @ ds, "b2": ds.sum(0)}


class Adam:
    def __init__(self, params, lr=0.01, beta1=0.9, beta2=0.999):
        self.lr, self.beta1, self.beta2, self.t = lr, beta1, beta2, 0
        self.m = {k: np.zeros_like(v) for k, v in params.items()}
        self.v = {k: np.zeros_like(v) for k, v in params.items()}

    def update(self, params, grads):
        self.t += 1
        for k in params:
            self.m[k] = self.beta1 * self.m[k] + (1 - self.beta1) * grads[k]
            self.v[k] = self.beta2 * self.v[k] + (1 - self.beta2) * grads[k] ** 2
            m_hat = self.m[k] / (1 - self.beta1**self.t)
            v_hat = self.v[k] / (1 - self.beta2**self.t)
            params[k] -= self.lr * m_hat / (np.sqrt(v_hat) + 1e-8)


params = {
    "W1": rng.normal(size=(4, 16)) * 0.5,
    "b1": np.zeros(16),
    "W2": rng.normal(size=(16, 3)) * 0.3,
    "b2": np.zeros(3),
}
adam = Adam(params)
for epoch in range(50):
    for idx in np.array_split(rng.permutation(240), 6):
        loss, grads = loss_and_grads(params, X[idx], y[idx])
        adam.update(params, grads)
    if epoch % 10 == 0:
        print(f"epoch {epoch} loss {loss:.3f}")
