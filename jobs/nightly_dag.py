"""jobs/nightly.py as an Airflow 3 DAG. lsa-dask keeps its own environment, apart from Airflow's.

Copy this file to the DAGs folder, and set the Variables lsa_home (a checkout, after `make install`), lsa_lake
and lsa_root.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "lsa_nightly",
    schedule="30 2 * * *",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,  # one run takes in all the days that were missed
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},  # a retry resumes
):
    transform, refresh = (
        BashOperator(
            task_id=step,
            bash_command=(
                'exec "$LSA_HOME/.venv/bin/python" "$LSA_HOME/jobs/nightly.py" "$LSA_LAKE" "$LSA_ROOT" '
                f'--step {step} --date "$LSA_DATE"'
            ),
            env={
                "LSA_HOME": "{{ var.value.lsa_home }}",
                "LSA_LAKE": "{{ var.value.lsa_lake }}",
                "LSA_ROOT": "{{ var.value.lsa_root }}",
                "LSA_DATE": "{{ dag_run.run_after | ds }}",
            },
            append_env=True,
        )
        for step in ("transform", "refresh")
    )
    transform >> refresh
