# Workers as SLURM jobs. The scheduler runs inside lsa-dask, on the node where you start it.
#   lsa-dask fit /shared/corpus -o /shared/model --cluster cluster_configs/slurm.yaml
type: slurm
workers: 4
wait: 1800  # seconds that the jobs may queue
tls:  # relative to this file, on a disk that compute nodes share; make-certs.sh writes them
  ca_file: certs/ca.pem
  cert: certs/dask.pem
  key: certs/dask.key
options:  # of dask_jobqueue.SLURMCluster
  interface: ib0  # the network between this node and the compute nodes
  queue: batch
  cores: 8  # for each job
  processes: 1
  memory: 32GiB
  walltime: "04:00:00"
  local_directory: $TMPDIR
