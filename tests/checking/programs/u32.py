import numpy as np

f = lambda z: 1 / (1 + np.exp(-z))

# 8-3-8 encoder
patterns = np.eye(8)
np.random.seed(21)
Wxh = np.random.uniform(-0.5, 0.5, (3, 8))
Why = np.random.uniform(-0.5, 0.5, (8, 3))
bh = np.zeros(3)
by = np.zeros(8)
eta = 0.6

for epoch in range(1500):
    E = 0
    for k in np.random.permutation(8):
        x = t = patterns[k]
        hid = f(Wxh @ x + bh)
        out = f(Why @ hid + by)
        E += 0.5 * np.sum((t - out) ** 2)

        delta_out = (t - out) * out * (1 - out)
        err_hid = Why.T @ delta_out
        delta_hid = err_hid * hid * (1 - hid)

        Why += eta * np.outer(delta_out, hid)
        by += eta * delta_out
        Wxh += eta * np.outer(delta_hid, x)
        bh += eta * err_hid
    if epoch % 300 == 0:
        print("epoch", epoch, "E =", E)
