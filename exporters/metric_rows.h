/*
 * Every metric, in the order of the exposition: its name in the code, and then a struct
 * metric_facts. Whoever includes this defines METRIC().
 */
/* clang-format off */
METRIC(PATH_INFO, "path_info", GAUGE, PATH " tx_device rx_device",
	"The devices at the two ends.")
METRIC(PATH_PORT_RANK, "path_port_rank", GAUGE, PATH " " PORT,
	"Joins a path to its ports. The value, below 1, gives ports a fixed order for ties.")
METRIC(PATH_PEER_PORT_RANK, "path_peer_port_rank", GAUGE, PATH " " PORT,
	"Likewise, for the port at its peer.")
METRIC(PATH_UP, "path_up", GAUGE, PATH,
	"1 if the path is warm, or rests for a good reason.")
METRIC(PATH_PEER_UP, "path_peer_up", GAUGE, PATH,
	"0 if the path has failed because the peer's daemon does not answer, or refuses it.")
METRIC(PATH_STATE, "path_state", GAUGE, PATH " state",
	"1 for the state that the path is in.")
METRIC(PATH_FLOWS, "path_flows", GAUGE, PATH " state",
	"How many of a warm path's flows are good, slow, lossy or dead.")
METRIC(PATH_WIRE, "path_wire", GAUGE, PATH " verdict",
	"1 for the verdict on whether the warm traffic crosses a wire.")
METRIC(PATH_RESTARTS, "path_restarts", COUNTER, PATH,
	"Restarts after a failure or a stall.")
METRIC(PATH_ROUTE_CHANGES, "path_route_changes", COUNTER, PATH,
	"Times that a flow was found on another route. Only for a path that traces routes.")
METRIC(PATH_TARGET_BYTES, "path_target_bytes", COUNTER, PATH,
	"Payload that the set rate calls for. Advances only while the path is warm.")
METRIC(PATH_SENT_BYTES, "path_sent_bytes", COUNTER, PATH,
	"Payload sent as warm traffic.")
METRIC(PATH_RECEIVED_BYTES, "path_received_bytes", COUNTER, PATH,
	"Payload received as warm traffic, without duplicates.")
METRIC(PATH_SENT_MESSAGES, "path_sent_messages", COUNTER, PATH,
	"Messages sent.")
METRIC(PATH_RECEIVED_MESSAGES, "path_received_messages", COUNTER, PATH,
	"Messages received, with late ones and without duplicates.")
METRIC(PATH_LOST_MESSAGES, "path_lost_messages", COUNTER, PATH,
	"Messages that had not arrived after a grace period of one to two seconds.")
METRIC(PATH_LATE_MESSAGES, "path_late_messages", COUNTER, PATH,
	"Messages that arrived after they had been counted as lost.")
METRIC(PATH_REORDERED_MESSAGES, "path_reordered_messages", COUNTER, PATH,
	"Messages that arrived in time, but after a later one.")
METRIC(PATH_DUPLICATE_MESSAGES, "path_duplicate_messages", COUNTER, PATH,
	"Messages that arrived again.")
METRIC(PATH_CORRUPT_MESSAGES, "path_corrupt_messages", COUNTER, PATH,
	"Messages with a wrong byte. Only with verify.")
METRIC(PATH_STRAY_MESSAGES, "path_stray_messages", COUNTER, PATH,
	"Datagrams and connections on the path's port that were not its own.")
METRIC(PATH_DROPS, "path_drops", COUNTER, PATH " place",
	"Lost messages, by the place whose counter explains them.")
METRIC(PATH_RETRANSMITS, "path_retransmits", COUNTER, PATH,
	"Packets that TCP sent again; for RDMA, the go-back-N events of the sender's port, "
	"or with op = read the receiver's.")
METRIC(PATH_RTT, "path_rtt_seconds", HISTOGRAM, PATH,
	"Round trips from the sending thread to the receiving thread and back.")
METRIC(PATH_NETWORK_RTT, "path_network_rtt_seconds", HISTOGRAM, PATH,
	"The network's part of each round trip that both kernels stamped.")
METRIC(PATH_HOST_DELAY, "path_host_delay_seconds", HISTOGRAM, PATH,
	"The rest of those round trips: the time that the two hosts took.")
METRIC(PATH_UNANSWERED_ECHOES, "path_unanswered_echoes", COUNTER, PATH,
	"Round trips that were begun and never completed.")
METRIC(PATH_MIGRATIONS, "path_migrations", COUNTER, PATH,
	"Times that a thread had lost its pin and was put back.")
METRIC(WORKER_USEFUL, "worker_useful_seconds", COUNTER, WORKER,
	"Time that warm threads spent moving messages.")
METRIC(WORKER_CPU, "worker_cpu_seconds", COUNTER, WORKER,
	"CPU time of warm threads, spinning included.")
METRIC(CPU_BUSY, "cpu_busy_ratio", GAUGE, "cpu",
	"The share of the last sample interval that the CPU was not idle.")
METRIC(CPU_SECONDS, "cpu_seconds", COUNTER, "cpu mode",
	"The kernel's account of the CPU's time.")
METRIC(CPU_FOREIGN, "cpu_foreign_seconds", COUNTER, "cpu",
	"Time of tasks other than our warm threads, outside sweeps.")
METRIC(CPU_ISOLATED, "cpu_isolated", GAUGE, "cpu",
	"1 if the scheduler leaves the CPU alone.")
METRIC(PORT_INFO, "port_info", GAUGE, PORT " driver firmware pci module_serial",
	"What the port is.")
METRIC(PORT_UP, "port_up", GAUGE, PORT,
	"1 if the link is up.")
METRIC(PORT_SPEED, "port_speed_bytes_per_second", GAUGE, PORT,
	"The speed of the link.")
METRIC(PORT_PRE_FEC, "port_pre_fec_error_ratio", GAUGE, PORT,
	"Bits that FEC corrected, over the bits on the line, in the last 30 to 60 s.")
METRIC(PORT_POST_FEC, "port_post_fec_error_ratio", GAUGE, PORT,
	"Errors that FEC left, over the bits on the line, in the last 30 to 60 s.")
METRIC(PORT_FEC_WORST, "port_fec_worst_block_symbols", GAUGE, PORT,
	"The most symbols that FEC corrected in one block, in the last 30 to 60 s.")
METRIC(PORT_RX_BYTES, "port_phy_rx_bytes", COUNTER, PORT,
	"Bytes that came in from the wire, for anyone.")
METRIC(PORT_TX_BYTES, "port_phy_tx_bytes", COUNTER, PORT,
	"Bytes that went out on the wire, from anyone.")
METRIC(PORT_RX_PACKETS, "port_phy_rx_packets", COUNTER, PORT,
	"Frames that came in from the wire.")
METRIC(PORT_TX_PACKETS, "port_phy_tx_packets", COUNTER, PORT,
	"Frames that went out on the wire.")
METRIC(PORT_CRC_ERRORS, "port_crc_errors", COUNTER, PORT,
	"Frames with a wrong checksum.")
METRIC(PORT_SYMBOL_ERRORS, "port_symbol_errors", COUNTER, PORT,
	"Symbol errors that FEC did not correct.")
METRIC(PORT_FEC_CORRECTIONS, "port_fec_corrections", COUNTER, PORT,
	"Bits that FEC corrected.")
METRIC(PORT_FEC_CORRECTED, "port_fec_corrected_blocks", COUNTER, PORT,
	"Blocks that FEC corrected.")
METRIC(PORT_FEC_UNCORRECTABLE, "port_fec_uncorrectable_blocks", COUNTER, PORT,
	"Blocks that FEC could not correct.")
METRIC(PORT_RX_DISCARDS, "port_rx_discards", COUNTER, PORT,
	"Frames that the port dropped on the way in.")
METRIC(PORT_TX_DISCARDS, "port_tx_discards", COUNTER, PORT,
	"Frames that the port dropped on the way out.")
METRIC(PORT_OUT_OF_BUFFER, "port_out_of_buffer", COUNTER, PORT,
	"Frames for which a receive ring had no buffer.")
METRIC(PORT_QDISC_DROPS, "port_qdisc_drops", COUNTER, PORT,
	"Packets that the device's queueing discipline dropped.")
METRIC(PORT_LINK_DOWNS, "port_link_downs", COUNTER, PORT,
	"Times that the link went down.")
METRIC(PORT_PCIE_ERRORS, "port_pcie_errors", COUNTER, PORT,
	"Signal errors on the PCIe link.")
METRIC(PORT_LINE_BITS, "port_line_bit_times", COUNTER, PORT,
	"Bit times on the line, idle or not, where the driver counts them.")
METRIC(PORT_LANE_CORRECTIONS, "port_fec_lane_corrections", COUNTER, PORT " lane",
	"Corrections on one lane: bits, or blocks where the driver has only those.")
METRIC(PORT_RX_PAUSE, "port_rx_pause_frames", COUNTER, PORT " priority",
	"Pause frames received: global, and for up to three priorities that have had any.")
METRIC(PORT_TX_PAUSE, "port_tx_pause_frames", COUNTER, PORT " priority",
	"Pause frames sent, likewise.")
METRIC(PORT_ALLOWANCE, "port_allowance_exceeded", COUNTER, PORT " allowance",
	"Packets that were held or dropped at a cloud instance's limit.")
METRIC(MODULE_TEMPERATURE, "port_module_temperature_celsius", GAUGE, PORT,
	"The module's temperature.")
METRIC(MODULE_RX_POWER, "port_module_rx_power_watts", GAUGE, PORT " lane",
	"Light received.")
METRIC(MODULE_TX_POWER, "port_module_tx_power_watts", GAUGE, PORT " lane",
	"Light sent.")
METRIC(RDMA_INFO, "rdma_info", GAUGE, RDMA " netdev",
	"The RDMA port's network device.")
METRIC(RDMA_UP, "rdma_up", GAUGE, RDMA,
	"1 if the RDMA port is active.")
METRIC(RDMA_RX_BYTES, "rdma_rx_bytes", COUNTER, RDMA,
	"RDMA bytes received, whether or not over the wire.")
METRIC(RDMA_TX_BYTES, "rdma_tx_bytes", COUNTER, RDMA,
	"RDMA bytes sent, whether or not over the wire.")
METRIC(RDMA_EVENTS, "rdma_events", COUNTER, RDMA " event",
	"The port's other counters, under their names in sysfs.")
METRIC(RDMA_SATURATED, "rdma_saturated", GAUGE, RDMA " event",
	"Present for a count that is stuck at its maximum, and so hides what follows.")
METRIC(GPU_INFO, "gpu_info", GAUGE, GPU " name workload tx_memory rx_memory",
	"The GPU of a warm path, and the way that each end reaches its memory.")
METRIC(GPU_END, "gpu_end_info", GAUGE, GPU " end distance",
	"The GPU that serves each end, also where that is `auto`, and how far it is from the NIC.")
METRIC(GPU_CALLS, "gpu_calls", COUNTER, GPU,
	"Calls of the workload that have ended.")
METRIC(GPU_OPERATIONS, "gpu_operations", COUNTER, GPU,
	"Floating-point operations in those calls.")
METRIC(GPU_BUSY, "gpu_busy_ratio", GAUGE, GPU,
	"The share of the last second that the GPU spent in the path's calls.")
METRIC(GPU_STALL, "gpu_stall_seconds", COUNTER, GPU,
	"Time that receiving threads waited for the GPU to free a buffer.")
METRIC(GPU_CLOCK, "gpu_clock_hertz", GAUGE, GPU,
	"The clock of the GPU's cores.")
METRIC(GPU_THROTTLED, "gpu_throttled", GAUGE, GPU " cause",
	"Present while the GPU is slowed down.")
METRIC(GPU_OTHERS, "gpu_other_processes", GAUGE, GPU,
	"Processes on the GPU that are not this daemon's.")
METRIC(INCIDENT_OPEN, "incident_open", GAUGE, INCIDENT,
	"1 while the incident is open. One of a port has no path.")
METRIC(INCIDENT_BLAME, "incident_blame", GAUGE, INCIDENT " blame",
	"1 for its blame. This and the next five stay for a while after it has ended.")
METRIC(INCIDENT_VALUE, "incident_value", GAUGE, INCIDENT,
	"Its size, in the base unit of its kind: the mean, unless it has lately been far from that.")
METRIC(INCIDENT_USUAL, "incident_usual", GAUGE, INCIDENT,
	"The level that it is judged against, likewise.")
METRIC(INCIDENT_DURATION, "incident_duration_seconds", GAUGE, INCIDENT,
	"For how long its trouble has been seen, without the gaps between episodes.")
METRIC(INCIDENT_BEGAN, "incident_began_timestamp_seconds", GAUGE, INCIDENT,
	"When its trouble began.")
METRIC(INCIDENT_LAST_SEEN, "incident_last_seen_timestamp_seconds", GAUGE, INCIDENT,
	"When its trouble was last seen.")
METRIC(INCIDENTS, "incidents", COUNTER, "kind",
	"Incidents that were opened. One that comes back counts once.")
METRIC(FAULT_OPEN, "fault_open", GAUGE, FAULT,
	"1 while the fault hurts a path of this host. Every such host gives it the same labels.")
METRIC(FAULT_VALUE, "fault_value", GAUGE, FAULT,
	"Its size: a ratio, which is 1 for a black hole, or the seconds that it adds.")
METRIC(FAULT_BEGAN, "fault_began_timestamp_seconds", GAUGE, FAULT, "When it began.")
METRIC(FAULT_PATH, "fault_path", GAUGE, FAULT " path peer",
	"1 for each path of this host that it hurts.")
METRIC(LINK_SUSPECT, "link_suspect", GAUGE, "from to",
	"1 while such a fault accuses the link between these two hops.")
METRIC(SWEEP_THROUGHPUT, "sweep_throughput_bytes_per_second", GAUGE, SWEEP,
	"The latest result of a named sweep's cell, unless it is invalid.")
METRIC(SWEEP_BASELINE, "sweep_baseline_bytes_per_second", GAUGE, SWEEP,
	"What that was compared with.")
METRIC(SWEEP_LATENCY, "sweep_latency_seconds", GAUGE, SWEEP,
	"In place of a throughput, the latest result of an imported collective or latency.")
METRIC(SWEEP_BASELINE_LATENCY, "sweep_baseline_latency_seconds", GAUGE, SWEEP,
	"What that was compared with.")
METRIC(SWEEP_LOSS, "sweep_loss_ratio", GAUGE, SWEEP,
	"Its loss.")
METRIC(SWEEP_VALID, "sweep_valid", GAUGE, SWEEP,
	"0 if it was invalid, failed or disturbed by the host, and so not judged.")
METRIC(SWEEP_REGRESSED, "sweep_regressed", GAUGE, SWEEP,
	"1 from a regression until the cell recovers, or its new level is pinned.")
METRIC(SWEEP_REGRESSION, "sweep_regression_info", GAUGE, SWEEP " measure",
	"While it is regressed, the measure in which it is.")
METRIC(SWEEP_LAST_RUN, "sweep_last_run_timestamp_seconds", GAUGE, SWEEP,
	"When the sweep with that result began.")
METRIC(SWEEP_PERIOD, "sweep_period_seconds", GAUGE, "sweep",
	"How often a scheduled sweep is meant to run.")
METRIC(SWEEP_EXCUSED, "sweep_excused_timestamp_seconds", GAUGE, "",
	"When a pause, here or at a peer, last kept a sweep from running.")
METRIC(SWEEP_RUNNING, "sweep_running", GAUGE, "",
	"1 while a sweep has the host.")
METRIC(SWEEP_QUEUED, "sweep_queued", GAUGE, "",
	"Sweeps that wait for their turn.")
METRIC(SWEEP_DROPPED, "sweep_dropped_cells", COUNTER, "",
	"Cells whose metrics were dropped at the limit. The log names their sweeps.")
METRIC(STORE_UP, "store_up", GAUGE, "",
	"0 while sweeps cannot be stored. The status says why.")
METRIC(BUILD_INFO, "build_info", GAUGE, "version",
	"The daemon's version.")
METRIC(HOST_INFO, "host_info", GAUGE, "host",
	"The name by which other hosts have this one as their peer.")
METRIC(PAUSED, "paused", GAUGE, "", "1 while anyone holds a pause.")
METRIC(SERVED_ENDS, "lent_ends", GAUGE, "", "Receiving ends that peers have here.")
METRIC(RELOAD_SUCCESS, "config_reload_success", GAUGE, "",
	"0 if the last reload was refused.")
METRIC(CONFIG_INFO, "config_info", GAUGE, "hash",
	"A hash of the configuration in use, without what differs from host to host.")
METRIC(FLEET_HOSTS, "fleet_hosts", GAUGE, "", "The hosts of [fleet]. Absent if it names none.")
METRIC(FLEET_HOSTS_SUCCESS, "fleet_hosts_success", GAUGE, "",
	"0 while hosts_file or hosts_dns fails, and the last list is kept.")
METRIC(NAME_CONFLICT, "name_conflict", GAUGE, "",
	"1 while this daemon or one of its peers is seen to have another's name.")
METRIC(CERTIFICATE_EXPIRY, "certificate_expiry_timestamp_seconds", GAUGE, "key",
	"When the loaded tls_cert or ca_file expires.")
METRIC(SAMPLE_AGE, "sample_age_seconds", GAUGE, "source",
	"Time since the source was last read. Stale values are withdrawn.")
METRIC(SAMPLE_ERRORS, "sample_errors", COUNTER, "source",
	"Failures to read the source.")
/* clang-format on */
