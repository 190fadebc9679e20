# A scheduler and workers started over SSH. Each host needs lsa-dask, and the TLS files at the same paths.
#   lsa-dask fit s3://corpus/ -o s3://models/today --cluster cluster_configs/ssh.yaml
type: ssh
tls:  # relative to this file; make-certs.sh writes them
  ca_file: certs/ca.pem
  cert: certs/dask.pem
  key: certs/dask.key
options:  # of distributed.SSHCluster
  hosts:
    - head.example.com  # the first runs the scheduler
    - node1.example.com
    - node2.example.com
  remote_python: /opt/lsa-dask/bin/python
  connect_options: {}  # of asyncssh.connect; by default your ~/.ssh keys, config and known_hosts
  worker_options:
    nthreads: 8
    memory_limit: 32GiB
