import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sigmoid_derivative(x):
    return x * (1 - x)


inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
expected = np.array([[0], [1], [1], [0]])
epochs = 8000
lr = 0.4

wh = np.random.uniform(size=(2, 3))
bh = np.random.uniform(size=(1, 3))
wo = np.random.uniform(size=(3, 1))
bo = np.random.uniform(size=(1, 1))

for _ in range(epochs):
    hidden_in = np.dot(inputs, wh)
    hidden_in += bh
    hidden_out = sigmoid(hidden_in)
    predicted = sigmoid(np.dot(hidden_out, wo) + bo)

    error = expected - predicted
    d_pred = error * sigmoid_derivative(predicted)
    d_hidden = d_pred.dot(wo.T) * sigmoid_derivative(hidden_out)

    wo += hidden_out.T.dot(d_pred) * lr
    bo += np.sum(d_pred, axis=0, keepdims=True) * lr
    wh += inputs.T.dot(d_hidden) * lr
    bh += np.sum(d_hidden, axis=0, keepdims=True) * lr

print("Output after training:", *predicted)
