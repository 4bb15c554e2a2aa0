import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


X = np.matrix("0 0 1; 0 1 1; 1 0 1; 1 1 1; 1 1 0")
y = np.matrix("0; 1; 1; 0; 1")
U = np.matrix(np.random.randn(3, 4))
V = np.matrix(np.random.randn(4, 1))
for epoch in range(150):
    H = sigmoid(X * U)
    O = sigmoid(H * V)
    loss = ((y - O).T * (y - O))[0, 0] / 2
    do = np.multiply(y - O, np.multiply(O, 1 - O))
    dh = np.multiply(do * V.T, np.multiply(H, 1 - H))
    V += H.T * do
    U += X.T * dh
    print(epoch, loss)
