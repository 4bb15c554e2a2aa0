import numpy as np

np.random.seed(33)
features = np.random.randn(100, 3)
labels = (features[:, 0] ** 2 + features[:, 1] > 1).astype(float)[:, None]

w_hidden = np.random.randn(3, 6) * 0.5
b_hidden = np.zeros(6)
w_output = np.random.randn(6, 1) * 0.5
b_output = np.zeros(1)
learnrate = 0.5


def mean_squared_error(pred, true):
    return ((pred - true) ** 2).mean()


for e in range(1000):
    hidden = np.tanh(features @ w_hidden + b_hidden)
    output = 1 / (1 + np.exp(-(hidden @ w_output + b_output)))
    loss = mean_squared_error(output, labels)

    error_term = (output - labels) / len(features)
    hidden_term = error_term @ w_output.T * (1 - hidden**2)

    w_output -= learnrate * hidden.T @ error_term
    b_output -= learnrate * error_term.sum(axis=0)
    w_hidden -= learnrate * features.T @ hidden_term
    b_hidden -= learnrate * hidden_term.sum(axis=0)
    if e % 100 == 0:
        print("Train loss:", loss)
