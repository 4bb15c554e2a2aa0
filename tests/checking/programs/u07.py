import numpy as np


def feed(model, X):
    z1 = X.dot(model["W1"]) + model["b1"]
    a1 = np.tanh(z1)
    scores = np.exp(a1.dot(model["W2"]) + model["b2"])
    return z1, a1, scores / np.sum(scores, axis=1, keepdims=True)


def calculate_loss(model, X, y):
    probs = feed(model, X)[2]
    return -np.sum(np.log(probs[range(len(X)), y])) / len(X)


def build_model(X, y, hdim, num_passes=600, epsilon=0.002):
    model = {
        "W1": np.random.randn(2, hdim) / np.sqrt(2),
        "b1": np.zeros((1, hdim)),
        "W2": np.random.randn(hdim, 2) / np.sqrt(hdim),
        "b2": np.zeros((1, 2)),
    }
    for i in range(num_passes):
        cache = feed(model, X)
        z1, a1, delta3 = cache
        delta3[range(len(X)), y] -= 1
        dW2 = z1.T.dot(delta3)
        db2 = np.sum(delta3, axis=0, keepdims=True)
        delta2 = delta3.dot(model["W2"].T) * (1 - np.power(a1, 2))
        dW1 = np.dot(X.T, delta2)
        db1 = np.sum(delta2, axis=0)

        model["W1"] += -epsilon * dW1
        model["b1"] += -epsilon * db1
        model["W2"] += -epsilon * dW2
        model["b2"] += -epsilon * db2
        if i % 150 == 0:
            print("Loss after iteration %i: %f" % (i, calculate_loss(model, X, y)))
    return model


np.random.seed(0)
X = np.random.randn(150, 2)
y = (X[:, 1] > np.sin(2 * X[:, 0])).astype(int)
model = build_model(X, y, 5)
