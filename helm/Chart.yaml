apiVersion: v2
name: godwit
description: Runs AI agents as durable missions, on a Temporal and a PostgreSQL that you already have.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
