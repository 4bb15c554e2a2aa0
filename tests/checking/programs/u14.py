import numpy as np


# why do all my hidden units end up the same?
def logistic(z):
    return 1 / (1 + np.exp(-z))


hours = np.array([[1, 7], [2, 5], [3, 8], [5, 4], [6, 7], [8, 6], [7, 8]]) / 10
passed = np.array([[0], [0], [0], [1], [1], [1], [1]])

w1 = np.zeros((2, 4))
b1 = np.zeros(4)
w2 = np.zeros((4, 1))
b2 = np.zeros(1)

for i in range(2000):
    a1 = logistic(hours.dot(w1) + b1)
    a2 = logistic(a1.dot(w2) + b2)
    if i % 400 == 0:
        print("loss", -np.mean(passed * np.log(a2) + (1 - passed) * np.log(1 - a2)))
    dz2 = a2 - passed
    dz1 = dz2.dot(w2.T) * a1 * (1 - a1)
    w1 -= 0.2 * hours.T.dot(dz1)
    b1 -= 0.2 * dz1.sum(0)
    w2 -= 0.2 * a1.T.dot(dz2)
    b2 -= 0.2 * dz2.sum(0)

print(w1)
