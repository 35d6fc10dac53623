# A whole Prometheus config for one gateway. List each replica, not the load balancer.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: heddle
    static_configs:
      - targets: ["127.0.0.1:8088"]
