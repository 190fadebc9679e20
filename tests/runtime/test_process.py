from concurrent.futures import ThreadPoolExecutor

from lsa_dask.runtime import process


def test_blas_gets_its_threads_back_when_the_last_job_ends_on_another_thread():
    def threads():
        return {library["num_threads"] for library in process._blas().info()}

    before, first, second = threads(), process.tuned(1 << 28), process.tuned(1 << 28)
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert threads() == {1}
        assert threads() == before
