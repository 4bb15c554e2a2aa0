import csv
import os

import numpy as np


class MLPClassifier:
    def __init__(self, hidden=6, eta=0.5, n_iter=600, random_state=1):
        self.hidden, self.eta, self.n_iter = hidden, eta, n_iter
        self.random_state = random_state

    def predict_proba(self, X):
        self.a_h = 1 / (1 + np.exp(-np.clip(X @ self.w_h + self.b_h, -250, 250)))
        z = self.a_h @ self.w_o + self.b_o
        e = np.exp(z - z.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def fit(self, X, y):
        rs = np.random.RandomState(self.random_state)
        T = np.eye(y.max() + 1)[y]
        self.w_h = rs.normal(0, 0.3, (X.shape[1], self.hidden))
        self.w_o = rs.normal(0, 0.3, (self.hidden, T.shape[1]))
        self.b_h, self.b_o = np.zeros(self.hidden), np.zeros(T.shape[1])
        self.cost_ = []
        for _ in range(self.n_iter):
            P = self.predict_proba(X)
            self.cost_.append(-np.mean(np.sum(T * np.log(P + 1e-12), axis=1)))
            d_o = (P - T) / len(X)
            d_h = d_o @ self.w_o.T * self.a_h * (1 - self.a_h)
            self.w_o -= self.eta * self.a_h.T @ d_o
            self.b_o -= self.eta * d_o.sum(axis=0)
            self.w_h -= self.eta * X.T @ d_h
            self.b_h -= self.eta * d_h.sum(axis=0)
        return self


with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "flowers.csv")) as f:
    rows = list(csv.reader(f))[1:]
names = sorted({r[4] for r in rows})
X = np.array([r[:4] for r in rows], dtype=float)
y = np.array([names.index(r[4]) for r in rows])
X = (X - X.mean(0)) / X.std(0)

clf = MLPClassifier().fit(X[:70], y[:70])
print("final cost", clf.cost_[-1])
print("test accuracy", np.mean(clf.predict_proba(X[70:]).argmax(1) == y[70:]))
