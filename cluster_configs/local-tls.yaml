# Worker processes on this machine, which accept only peers with a certificate from your authority.
#   cluster_configs/make-certs.sh cluster_configs/certs
#   lsa-dask fit corpus/ -o model --cluster cluster_configs/local-tls.yaml
type: local
workers: 2
tls:  # relative to this file
  ca_file: certs/ca.pem
  cert: certs/dask.pem
  key: certs/dask.key
