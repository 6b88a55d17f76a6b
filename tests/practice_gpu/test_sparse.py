"""The mock has no cuSPARSE, so these facts about CuPy are from its source."""

import numpy as np
import pytest

from practice_gpu import cupyx
from practice_gpu.errors import NotInPractice

scipy_sparse = pytest.importorskip("scipy.sparse", reason="needs SciPy")
sparse = cupyx.module.scipy.sparse
DENSE = np.array([[4.0, 0, 1], [0, 3, 0], [2, 0, 5]])


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize(
    "call", ["a @ x", "x @ a", "a @ m", "m @ a", "a @ a.T", "a + a.T", "m - a", "-2 * a", "a.T"]
)
def test_a_product_or_a_sum_is_that_of_the_dense_matrix(cp, format, call):
    arrays = {"x": np.arange(3.0), "m": DENSE[::-1]}
    names = {name: cp.asarray(array) for name, array in arrays.items()}
    result = eval(call, names | {"a": getattr(sparse, f"{format}_matrix")(cp.asarray(DENSE))})
    result = result.toarray() if sparse.issparse(result) else result
    np.testing.assert_allclose(result.get(), eval(call, arrays | {"a": DENSE}))


def test_as_in_cupy_a_zero_result_stays_stored_and_values_are_shared(cp):
    values = cp.array([1.0, 2.0])
    a = sparse.coo_matrix((values, (cp.array([0, 1]), cp.array([1, 0]))))
    assert ((a - a).format, (a - a).nnz) == ("csr", 2)
    values *= 2
    assert a.toarray().tolist() == [[0, 2], [4, 0]]


def test_each_part_is_one_copy(copies):
    with copies() as ledger:
        back = sparse.csr_matrix(scipy_sparse.csr_matrix(DENSE)).get()
    assert (ledger.uploads, ledger.downloads) == (3, 3)
    assert (back.toarray() == DENSE).all()


def test_cg_solves_poissons_equation(cp):
    line = sparse.diags([-1, 2, -1], [-1, 0, 1], shape=(5, 5))
    a = (sparse.kron(line, sparse.eye(5)) + sparse.kron(sparse.identity(5), line)).tocsr()
    x, info = sparse.linalg.cg(a, cp.ones(25), rtol=1e-10)
    assert info == 0
    np.testing.assert_allclose(x.get(), np.linalg.solve(a.toarray().get(), np.ones(25)))
    assert sparse.linalg.cg(a, cp.ones(25), maxiter=1)[1] == 1


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("sparse.csr_matrix(DENSE)", "Upload it"),
        ("sparse.csr_matrix(cp.eye(2, dtype=int))", "Use float32"),
        ("sparse.eye(3) @ np.ones(3)", "Upload it"),
        ("sparse.eye(3).tocsr()[0]", "toarray"),
        ("sparse.eye(3).tocsr().setdiag", "Real CuPy has"),
    ],
)
def test_what_it_lacks_is_refused(cp, call, advice):
    with pytest.raises(NotInPractice, match=advice):
        eval(call, globals() | {"cp": cp})
