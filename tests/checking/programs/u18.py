import numpy as np

rs = np.random.RandomState(8)
centres = np.array([[0, 2], [2, -1], [-2, -1]])
cls = rs.randint(3, size=90)
pts = centres[cls] + rs.randn(90, 2)
onehot = np.identity(3)[cls]

net = dict(U=rs.randn(5, 2) * 0.5, u=np.zeros(5), V=rs.randn(3, 5) * 0.5, v=np.zeros(3))


def run(x):
    h = np.tanh(net["U"] @ x + net["u"])
    e = np.exp(net["V"] @ h + net["v"])
    return h, e / e.sum()


for epoch in range(40):
    eta = 0.3 / (1 + 0.1 * epoch)
    brier = []
    for x, t in zip(pts, onehot):
        h, p = run(x)
        brier.append(np.sum((p - t) ** 2))
        jac = np.diag(p) - np.outer(p, p)
        dz = jac @ (2 * (p - t))
        dh = (net["V"].T @ dz) * (1 - h * h)
        for name, grad in (("V", np.outer(dz, h)), ("v", dz), ("U", np.outer(dh, x)), ("u", dh)):
            net[name] -= eta * grad
    if epoch % 10 == 0:
        print("epoch", epoch, "Brier score", np.mean(brier))
