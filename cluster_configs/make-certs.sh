#!/bin/sh
# Makes a private certificate authority, and one certificate for the scheduler, workers and client.
# Whoever holds dask.key can run code on the cluster.
set -eu
folder="${1:?usage: make-certs.sh FOLDER}"
if [ -e "$folder/ca.pem" ]; then
    echo "$folder already holds certificates. Delete it to make new ones." >&2
    exit 1
fi
umask 077
mkdir -p "$folder"
cd "$folder"

certificate() {
    openssl req -x509 -nodes -days 365 -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@"
}
certificate -subj "/CN=lsa-dask authority" -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign
certificate -subj "/CN=lsa-dask" -keyout dask.key -out dask.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE
rm ca.key
