import numpy as np

np.random.seed(42)
labels = np.random.randint(0, 5, 300)
pixels = np.clip(np.random.rand(5, 16)[labels] * 255 + np.random.randn(300, 16) * 50, 0, 255)
X_train, Y_train = pixels.T / 255.0, labels


def softmax(Z):
    return np.exp(Z) / sum(np.exp(Z))


def one_hot(Y):
    out = np.zeros((Y.size, Y.max() + 1))
    out[np.arange(Y.size), Y] = 1
    return out.T


def forward_prop(W1, b1, W2, b2, X):
    Z1 = W1.dot(X) + b1
    A1 = np.maximum(Z1, 0)
    return Z1, A1, softmax(W2.dot(A1) + b2)


def back_prop(Z1, A1, A2, W2, X, Y):
    m = Y.size
    dZ2 = A2 - one_hot(Y)
    dZ1 = W2.T.dot(dZ2) * (Z1 > 0)
    return (
        1 / m * dZ1.dot(X.T),
        1 / m * np.sum(dZ1, axis=1, keepdims=True),
        1 / m * dZ2.dot(A1.T),
        1 / m * np.sum(dZ2, axis=1, keepdims=True),
    )


def gradient_descent(X, Y, alpha, iterations):
    W1, b1 = np.random.rand(10, 16) - 0.5, np.random.rand(10, 1) - 0.5
    W2, b2 = np.random.rand(5, 10) - 0.5, np.random.rand(5, 1) - 0.5
    for i in range(iterations):
        Z1, A1, A2 = forward_prop(W1, b1, W2, b2, X)
        dW1, db1, dW2, db2 = back_prop(Z1, A1, A2, W2, X, Y)
        W1, b1 = W1 - alpha * dW1, b1 - alpha * db1
        W2, b2 = W2 - alpha * dW2, b2 - alpha * db2
        if i % 100 == 0:
            print("Iteration:", i, "accuracy", np.mean(np.argmax(A2, 0) == Y))
    return W1, b1, W2, b2


W1, b1, W2, b2 = gradient_descent(X_train, Y_train, 0.2, 500)
