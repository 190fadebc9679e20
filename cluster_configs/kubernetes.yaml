# A fit on a temporary cluster, run by the Dask Kubernetes operator, which gives the job and the workers
# DASK_SCHEDULER_ADDRESS. The image needs lsa-dask with its s3 extra: see docs/install.md.
#   kubectl create secret generic lsa-dask-s3 --from-env-file=aws.env
#   kubectl apply -f cluster_configs/kubernetes.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: lsa-fit
spec:
  job:
    spec:
      restartPolicy: OnFailure  # a rerun resumes
      containers:
        - name: job
          image: &image registry.example.com/lsa-dask:latest
          args: [lsa-dask, fit, "s3://corpus/", -o, "s3://models/today"]
          envFrom: &credentials
            - secretRef:
                name: lsa-dask-s3
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          containers:
            - name: worker
              image: *image
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "4", --memory-limit, 15GiB]
              envFrom: *credentials
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 16Gi}
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: lsa-fit
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
            - {name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard}
