import numpy as np

np.random.seed(6)
X = np.random.uniform(-1, 1, (150, 2))
y = (np.sum(X**2, axis=1, keepdims=True) < 0.5) * 1.0

W1, b1 = np.random.randn(2, 8), np.zeros(8)
W2, b2 = np.random.randn(8, 1) * 0.5, np.zeros(1)
vW1, vb1, vW2, vb2 = 0, 0, 0, 0
lr, mu = 0.1, 0.9

for epoch in range(1000):
    h = np.tanh(X @ W1 + b1)
    p = 1 / (1 + np.exp(-(h @ W2 + b2)))
    d2 = (p - y) / len(X)
    d1 = d2 @ W2.T * (1 - h**2)

    vW2 = mu * vW2 - lr * h.T @ d2
    vb2 = mu * vb2 - lr * d2.sum(0)
    vW1 = mu * vW1 - lr * X.T @ d1
    vb1 = mu * vb1 - lr * d1.sum(0)
    W1 += vW1
    b1 += vb1
    W2 += vW2
    b2 += vb2
    if epoch % 200 == 0:
        print(epoch, -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)))
