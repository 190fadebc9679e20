# Worker processes on this machine. Everything listens on 127.0.0.1.
#   lsa-dask fit corpus/ -o model --cluster cluster_configs/local.yaml
type: local
workers: 2
options:  # of distributed.LocalCluster
  threads_per_worker: 1
  memory_limit: auto  # for each worker; auto shares out the machine's memory
