"""implicit's ALS, with the settings that are best on Gowalla. Its fit there is the unit of our fit times."""

from implicit.als import AlternatingLeastSquares
from scipy import sparse

from gtnrec.core import threads


def fitted_als(matrix):
    with threads.serial_blas():
        als = AlternatingLeastSquares(
            256, regularization=100, alpha=40, iterations=10, use_gpu=False, random_state=0
        )
        als.fit(
            sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape), show_progress=False
        )
    return als
