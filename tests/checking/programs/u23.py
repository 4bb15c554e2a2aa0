import numpy as np

np.random.seed(1)
X = np.random.randn(200, 8)
Y = (X[:, :1] + X[:, 1:2] * X[:, 2:3] > 0).astype(float)

W1 = np.random.randn(8, 20) * 0.3
b1 = np.zeros((1, 20))
W2 = np.random.randn(20, 1) * 0.3
b2 = np.zeros((1, 1))
keep_prob = 0.8
alpha = 0.3

for it in range(1000):
    Z1 = X @ W1 + b1
    mask = (np.random.rand(*Z1.shape) < keep_prob) / keep_prob
    A1 = np.maximum(Z1, 0) * mask
    A2 = 1 / (1 + np.exp(-(A1 @ W2 + b2)))

    dZ2 = (A2 - Y) / len(X)
    dZ1 = (dZ2 @ W2.T) * mask * (Z1 > 0)
    W2 -= alpha * A1.T @ dZ2
    b2 -= alpha * dZ2.sum(axis=0, keepdims=True)
    W1 -= alpha * X.T @ dZ1
    b1 -= alpha * dZ1.sum(axis=0, keepdims=True)

print("accuracy", np.mean((np.maximum(X @ W1 + b1, 0) @ W2 + b2 > 0) == Y))
