import numpy as np


def propagate(P, X, Y):
    m = X.shape[1]
    A1 = np.maximum(0, P["W1"] @ X + P["b1"])
    A2 = np.maximum(0, P["W2"] @ A1 + P["b2"])
    A3 = 1 / (1 + np.exp(-(P["W3"] @ A2 + P["b3"])))
    cost = -np.mean(Y * np.log(A3 + 1e-12) + (1 - Y) * np.log(1 - A3 + 1e-12))

    g = {}
    dZ3 = A3 - Y
    g["W3"] = 1.0 / m * np.dot(dZ3, A2.T)
    g["b3"] = 1.0 / m * np.sum(dZ3, axis=1, keepdims=True)
    dZ2 = np.dot(P["W3"].T, dZ3) * np.int64(A2 > 0)
    g["W2"] = np.dot(dZ2, A1.T)
    g["b2"] = 1.0 / m * np.sum(dZ2, axis=1, keepdims=True)
    dZ1 = np.dot(P["W2"].T, dZ2) * np.int64(A1 > 0)
    g["W1"] = 1.0 / m * np.dot(dZ1, X.T)
    g["b1"] = 1.0 / m * np.sum(dZ1, axis=1, keepdims=True)
    return cost, g


np.random.seed(1)
X = np.random.randn(4, 50)
Y = (np.abs(X[:1]) > np.abs(X[1:2])) * 1
dims = [4, 9, 5, 1]
P = {}
for l in range(1, 4):
    P["W" + str(l)] = np.random.randn(dims[l], dims[l - 1]) * np.sqrt(2 / dims[l - 1])
    P["b" + str(l)] = np.full((dims[l], 1), 0.01)

for i in range(1000):
    cost, g = propagate(P, X, Y)
    for name in P:
        P[name] = P[name] - 0.01 * g[name]
    if i % 250 == 0:
        print("Cost after iteration {}: {}".format(i, cost))
