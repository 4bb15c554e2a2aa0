import numpy as np

np.random.seed(0)
N, D, K = 60, 2, 3
X = np.zeros((N * K, D))
y = np.zeros(N * K, dtype="uint8")
for j in range(K):
    ix = range(N * j, N * (j + 1))
    r = np.linspace(0.05, 1, N)
    t = np.linspace(j * 4, (j + 1) * 4, N) + np.random.randn(N) * 0.2
    X[ix] = np.c_[r * np.sin(t), r * np.cos(t)]
    y[ix] = j

h = 50
W = 0.1 * np.random.randn(D, h)
b = np.zeros((1, h))
W2 = 0.1 * np.random.randn(h, K)
b2 = np.zeros((1, K))
step_size = 1.0
reg = 1e-3
n = X.shape[0]

for i in range(3000):
    hidden = np.maximum(0, X.dot(W) + b)
    scores = hidden.dot(W2) + b2
    probs = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    loss = -np.log(probs[range(n), y]).mean() + 0.5 * reg * (np.sum(W * W) + np.sum(W2 * W2))
    if i % 500 == 0:
        print("iteration %d: loss %f" % (i, loss))

    dscores = probs
    dscores[range(n), y] -= 1
    dscores /= n
    dW2 = hidden.T.dot(dscores) + reg * W2
    db2 = dscores.sum(axis=0, keepdims=True)
    dhidden = dscores.dot(W2.T)
    dhidden[hidden <= 0] = 0
    dW = X.T.dot(dhidden) + reg * W
    db = dhidden.sum(axis=0, keepdims=True)

    W += -step_size * dW
    b += -step_size * db
    W2 += -step_size * dW2
    b2 += -step_size * db2

print("training accuracy: %.2f" % np.mean(np.argmax(scores, axis=1) == y))
