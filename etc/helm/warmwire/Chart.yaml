apiVersion: v2
name: warmwire
description: Keeps the links between nodes warm, and says what is bad, where, and since when
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
