# A whole configuration, or three parts to copy into yours. The rules rely on the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - records.yml
  - alerts.yml

scrape_configs:
  - job_name: warmwire
    static_configs:
      # One for each host. A daemon on another host needs "listen = :9797". If it has a tls_cert,
      # give the job "scheme: https" and a tls_config with the ca_file.
      - targets: ["localhost:9797"]
