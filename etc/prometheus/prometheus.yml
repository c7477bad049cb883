# A whole configuration, or three parts to copy into yours. Intervals of up to 1m will do.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - records.yml
  - alerts.yml

scrape_configs:
  - job_name: warmwire
    # Any daemon lists all hosts of its [fleet], or else itself and its peers. Name a second one, too,
    # to be safe from the first being down. A daemon on another host needs "listen = :9797". If the
    # daemons have a tls_cert, give both the url and the job a tls_config with the ca_file.
    http_sd_configs:
      - url: http://localhost:9797/api/v1/targets
