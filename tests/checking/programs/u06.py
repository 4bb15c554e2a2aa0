import numpy as np

np.random.seed(2)
images, labels = [], []
for n in range(60):
    img = 0.2 * np.random.randn(6, 6)
    if n % 2:
        img[np.random.randint(6), :] += 1
    else:
        img[:, np.random.randint(6)] += 1
    images.append(img)
    labels.append(n % 2)

filters = np.random.randn(3, 3, 3) / 3
weights = np.random.randn(48, 2) / 10
biases = np.zeros(2)
lr = 0.03

for epoch in range(15):
    total = 0
    for img, label in zip(images, labels):
        conv = np.zeros((4, 4, 3))
        for i in range(4):
            for j in range(4):
                conv[i, j] = np.sum(img[i : i + 3, j : j + 3] * filters, axis=(1, 2))
        flat = np.maximum(conv, 0).ravel()
        e = np.exp(flat @ weights + biases)
        p = e / e.sum()
        total -= np.log(p[label])

        d = p - np.eye(2)[label]
        d_conv = (weights @ d).reshape(conv.shape) * (conv > 0)
        d_filters = np.zeros_like(filters)
        for i in range(4):
            for j in range(4):
                d_filters += d_conv[i, j][:, None, None] * img[i : i + 3, j : j + 3]
        weights -= lr * np.outer(flat, d)
        biases -= lr * d
        filters -= lr * d_filters
    print("epoch", epoch, "loss", total / 60)
