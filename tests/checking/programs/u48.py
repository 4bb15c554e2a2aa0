# -*- coding: utf-8 -*-
import numpy as np

batch, d_in, d_hid, d_out = 32, 40, 25, 5

x = np.random.randn(batch, d_in)
y = np.random.randn(batch, d_out)

w1 = np.random.randn(d_in, d_hid)
w2 = np.random.randn(d_hid, d_out)

learning_rate = 2e-5
for t in range(500):
    h = x.dot(w1)
    h_relu = np.maximum(h, 0)
    y_pred = h_relu.dot(w2)

    loss = np.square(y_pred - y).sum()
    if t % 100 == 99:
        print(t, loss)

    grad_y_pred = 2.0 * (y_pred - y)
    grad_w2 = h_relu.T.dot(grad_y_pred)
    grad_h = grad_y_pred.dot(w2.T).copy()
    grad_h[h < 0] = 0
    grad_w1 = x.T.dot(grad_h)

    w1 -= learning_rate * grad_w1
    w2 -= learning_rate * grad_w2
