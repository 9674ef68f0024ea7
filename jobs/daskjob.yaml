# A DaskJob for the Dask Kubernetes operator. Push the image of jobs/Dockerfile, put its name and your bucket below, and:
#
#   kubectl create secret generic fireproc --from-env-file=aws.env   # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
#   kubectl apply --filename jobs/daskjob.yaml
#
# The operator sets DASK_SCHEDULER_ADDRESS in each pod. A restarted job goes on from its finished parts.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: fireproc
spec:
  job:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: job
          image: &image fireproc:latest
          args: [fireproc, mine, --catalog, catalogs/hunan-aws.toml, --out, "s3://YOUR-BUCKET/hunan"]
          envFrom: &login
            - secretRef: { name: fireproc }
          resources:
            requests: { cpu: "1", memory: 4Gi }
  cluster:
    spec:
      worker:
        replicas: 16
        spec:
          containers:
            - name: worker
              image: *image
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1"]
              envFrom: *login
              resources:
                requests: { cpu: "1", memory: 2Gi }
                limits: { memory: 2Gi }
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler]
              ports:
                - { name: tcp-comm, containerPort: 8786 }
                - { name: http-dashboard, containerPort: 8787 }
              readinessProbe:
                httpGet: { port: http-dashboard, path: /health }
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: fireproc
            dask.org/component: scheduler
          ports:
            - { name: tcp-comm, port: 8786, targetPort: tcp-comm }
            - { name: http-dashboard, port: 8787, targetPort: http-dashboard }
