"""Embed handwritten digits with GNPE, then classify or cluster rows that were held back."""

from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import manifoldc as mc

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

classifier = make_pipeline(mc.GNPE(15), KNeighborsClassifier(3)).fit(X_train, y_train)
print(f"With classes: accuracy {classifier.score(X_test, y_test):.2f}")

clusterer = make_pipeline(mc.GNPE(20), mc.GHCPC(10)).fit(X_train)
score = adjusted_rand_score(y_test, clusterer.predict(X_test))
print(f"Without classes: adjusted Rand index {score:.2f}")
