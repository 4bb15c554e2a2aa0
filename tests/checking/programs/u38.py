import numpy as np


def g(z):
    return 1.0 / (1.0 + np.exp(-z))


def add_ones(A):
    return np.hstack([np.ones((A.shape[0], 1)), A])


def nnCostFunction(Theta1, Theta2, X, Y, lam):
    m = X.shape[0]
    a1 = add_ones(X)
    z2 = a1 @ Theta1.T
    a2 = add_ones(g(z2))
    h = g(a2 @ Theta2.T)
    J = np.sum(-Y * np.log(h) - (1 - Y) * np.log(1 - h)) / m
    J += lam / (2 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))

    d3 = h - Y
    d2 = (d3 @ Theta2)[:, 1:] * g(z2) * (1 - g(z2))
    grad1 = d2.T @ a1 / m
    grad2 = d3.T @ a2 / m
    grad1[:, 1:] += lam / m * Theta1[:, 1:]
    grad2[:, 1:] += lam / m * Theta2[:, 1:]
    return J, grad1, grad2


np.random.seed(4)
X = np.random.randn(120, 6)
Y = np.eye(4)[np.argmax(X[:, :4], axis=1)]
eps = 0.12
Theta1 = np.random.rand(9, 7) * 2 * eps - eps
Theta2 = np.random.rand(4, 10) * 2 * eps - eps
alpha = 1.5

for it in range(800):
    J, G1, G2 = nnCostFunction(Theta1, Theta2, X, Y, 1.0)
    Theta1 = Theta1 - alpha * G1
    Theta2 = Theta2 - alpha * G2
    if it % 100 == 0:
        print("Iteration", it, "| Cost:", J)
