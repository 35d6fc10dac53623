<?xml version="1.0"?>
<!-- All that Heddle reads of a cluster's own config. Point hadoop_conf at the real file instead of copying this. -->
<configuration>
  <property><name>west.domain</name><value>west.example.com</value></property>
  <property><name>yarn.resourcemanager.ha.enabled</name><value>true</value></property>
  <property><name>yarn.resourcemanager.ha.rm-ids</name><value>rm1,rm2</value></property>
  <property><name>yarn.resourcemanager.hostname.rm1</name><value>rm1.${west.domain}</value></property>
  <property><name>yarn.resourcemanager.hostname.rm2</name><value>rm2.${west.domain}</value></property>
</configuration>
