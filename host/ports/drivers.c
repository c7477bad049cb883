#include "host/ports/drivers.h"

#include <string.h>

#include "common/clock.h"

/*
 * A formula is sums of statistics, with '|' between alternatives; the first whose terms are all
 * there counts. A term may have a factor of one digit. With '#' in it, a row stands for @count
 * counters, and '#' for their numbers.
 */
struct row {
	enum port_counter counter;
	const char *formula;
	unsigned int count;
};

#define RX_PFC (PORT_RX_PAUSE + 1)
#define TX_PFC (PORT_TX_PAUSE + 1)

/* clang-format off */
static const struct row mlx5[] = {
	{ PORT_RX_BYTES, "rx_bytes_phy", 1 },
	{ PORT_TX_BYTES, "tx_bytes_phy", 1 },
	{ PORT_RX_PACKETS, "rx_packets_phy", 1 },
	{ PORT_TX_PACKETS, "tx_packets_phy", 1 },
	{ PORT_CRC_ERRORS, "rx_crc_errors_phy", 1 },
	{ PORT_SYMBOL_ERRORS, "rx_pcs_symbol_err_phy|rx_symbol_err_phy", 1 },
	{ PORT_FEC_CORRECTIONS, "rx_corrected_bits_phy", 1 },
	{ PORT_LANE_CORRECTIONS, "rx_err_lane_#_phy", MAX_LANES },
	{ PORT_RX_BITS, "rx_bits_phy", 1 },
	{ PORT_RX_DISCARDS, "rx_discards_phy", 1 },
	{ PORT_TX_DISCARDS, "tx_discards_phy", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_out_of_buffer", 1 },
	{ PORT_RX_PAUSE, "rx_pause_ctrl_phy|rx_global_pause", 1 },
	{ PORT_TX_PAUSE, "tx_pause_ctrl_phy|tx_global_pause", 1 },
	{ RX_PFC, "rx_prio#_pause", PRIORITIES },
	{ TX_PFC, "tx_prio#_pause", PRIORITIES },
	{ PORT_LINK_DOWNS, "link_down_events_phy", 1 },
	{ PORT_PCIE_ERRORS, "rx_pci_signal_integrity+tx_pci_signal_integrity", 1 },
	{ 0 },
};

static const struct row ice[] = {
	{ PORT_RX_BYTES, "rx_bytes.nic", 1 },
	{ PORT_TX_BYTES, "tx_bytes.nic", 1 },
	{ PORT_RX_PACKETS, "rx_unicast.nic+rx_multicast.nic+rx_broadcast.nic", 1 },
	{ PORT_TX_PACKETS, "tx_unicast.nic+tx_multicast.nic+tx_broadcast.nic", 1 },
	{ PORT_CRC_ERRORS, "rx_crc_errors.nic", 1 },
	{ PORT_SYMBOL_ERRORS, "illegal_bytes.nic", 1 },
	{ PORT_RX_DISCARDS, "rx_dropped.nic", 1 },
	{ PORT_TX_DISCARDS, "tx_dropped_link_down.nic", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_dropped", 1 },
	{ PORT_RX_PAUSE, "link_xon_rx.nic+link_xoff_rx.nic", 1 },
	{ PORT_TX_PAUSE, "link_xon_tx.nic+link_xoff_tx.nic", 1 },
	{ RX_PFC, "rx_priority_#_xon.nic+rx_priority_#_xoff.nic", PRIORITIES },
	{ TX_PFC, "tx_priority_#_xon.nic+tx_priority_#_xoff.nic", PRIORITIES },
	{ PORT_LINK_DOWNS, "link_down_events.nic", 1 },
	{ 0 },
};

static const struct row i40e[] = {
	{ PORT_RX_BYTES, "port.rx_bytes", 1 },
	{ PORT_TX_BYTES, "port.tx_bytes", 1 },
	{ PORT_RX_PACKETS, "port.rx_unicast+port.rx_multicast+port.rx_broadcast", 1 },
	{ PORT_TX_PACKETS, "port.tx_unicast+port.tx_multicast+port.tx_broadcast", 1 },
	{ PORT_CRC_ERRORS, "port.rx_crc_errors", 1 },
	{ PORT_SYMBOL_ERRORS, "port.illegal_bytes", 1 },
	{ PORT_RX_DISCARDS, "port.rx_dropped|port.rx_discards", 1 },
	{ PORT_TX_DISCARDS, "port.tx_dropped_link_down", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_missed_errors|rx_dropped", 1 },
	{ PORT_RX_PAUSE, "port.link_xon_rx+port.link_xoff_rx", 1 },
	{ PORT_TX_PAUSE, "port.link_xon_tx+port.link_xoff_tx", 1 },
	{ RX_PFC, "port.rx_priority_#_xon_rx+port.rx_priority_#_xoff_rx|"
		  "port.rx_priority_#_xon+port.rx_priority_#_xoff", PRIORITIES },
	{ TX_PFC, "port.tx_priority_#_xon_tx+port.tx_priority_#_xoff_tx|"
		  "port.tx_priority_#_xon+port.tx_priority_#_xoff", PRIORITIES },
	{ 0 },
};

static const struct row ixgbe[] = {
	{ PORT_RX_BYTES, "rx_bytes_nic", 1 },
	{ PORT_TX_BYTES, "tx_bytes_nic", 1 },
	{ PORT_RX_PACKETS, "rx_pkts_nic", 1 },
	{ PORT_TX_PACKETS, "tx_pkts_nic", 1 },
	{ PORT_CRC_ERRORS, "rx_crc_errors", 1 },
	{ PORT_RX_DISCARDS, "rx_missed_errors", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_no_dma_resources+rx_no_buffer_count", 1 },
	{ PORT_RX_PAUSE, "rx_flow_control_xon+rx_flow_control_xoff", 1 },
	{ PORT_TX_PAUSE, "tx_flow_control_xon+tx_flow_control_xoff", 1 },
	{ RX_PFC, "rx_pb_#_pxon+rx_pb_#_pxoff", PRIORITIES },
	{ TX_PFC, "tx_pb_#_pxon+tx_pb_#_pxoff", PRIORITIES },
	{ 0 },
};

/* Its rx_bits is only 8 times rx_bytes, and no measure of the line. */
static const struct row bnxt[] = {
	{ PORT_RX_BYTES, "rx_bytes", 1 },
	{ PORT_TX_BYTES, "tx_bytes", 1 },
	{ PORT_RX_PACKETS, "rx_good_frames", 1 },
	{ PORT_TX_PACKETS, "tx_good_frames", 1 },
	{ PORT_CRC_ERRORS, "rx_fcs_err_frames", 1 },
	{ PORT_SYMBOL_ERRORS, "rx_pcs_symbol_err", 1 },
	{ PORT_FEC_CORRECTIONS, "rx_corrected_bits", 1 },
	{ PORT_FEC_CORRECTED_BLOCKS, "rx_fec_corrected_blocks", 1 },
	{ PORT_FEC_UNCORRECTABLE_BLOCKS, "rx_fec_uncorrectable_blocks", 1 },
	{ PORT_RX_DISCARDS, "rx_stat_discard", 1 },
	{ PORT_TX_DISCARDS, "tx_stat_discard", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_total_ring_discards|rx_total_discard_pkts", 1 },
	{ PORT_RX_PAUSE, "rx_pause_frames", 1 },
	{ PORT_TX_PAUSE, "tx_pause_frames", 1 },
	{ RX_PFC, "rx_pfc_ena_frames_pri#", PRIORITIES },
	{ TX_PFC, "tx_pfc_ena_frames_pri#", PRIORITIES },
	{ PORT_LINK_DOWNS, "link_down_events", 1 },
	{ 0 },
};

/* The MAC's registers, read on request. igb and igc have the same. */
static const struct row e1000[] = {
	{ PORT_RX_BYTES, "rx_bytes", 1 },
	{ PORT_TX_BYTES, "tx_bytes", 1 },
	{ PORT_RX_PACKETS, "rx_packets", 1 },
	{ PORT_TX_PACKETS, "tx_packets", 1 },
	{ PORT_CRC_ERRORS, "rx_crc_errors", 1 },
	{ PORT_RX_DISCARDS, "rx_missed_errors", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_no_buffer_count", 1 },
	{ PORT_RX_PAUSE, "rx_flow_control_xon+rx_flow_control_xoff", 1 },
	{ PORT_TX_PAUSE, "tx_flow_control_xon+tx_flow_control_xoff", 1 },
	{ 0 },
};

/* A virtual function, whose bytes are not the port's. Its discards are for want of descriptors. */
static const struct row iavf[] = {
	{ PORT_OUT_OF_BUFFER, "rx_discards", 1 },
	{ 0 },
};

/* On the 5717 and its like, rx_discards counts the seconds that had any: it is too low. */
static const struct row tg3[] = {
	{ PORT_RX_BYTES, "rx_octets", 1 },
	{ PORT_TX_BYTES, "tx_octets", 1 },
	{ PORT_RX_PACKETS, "rx_ucast_packets+rx_mcast_packets+rx_bcast_packets", 1 },
	{ PORT_TX_PACKETS, "tx_ucast_packets+tx_mcast_packets+tx_bcast_packets", 1 },
	{ PORT_CRC_ERRORS, "rx_fcs_errors", 1 },
	{ PORT_RX_DISCARDS, "rx_discards", 1 },
	{ PORT_RX_PAUSE, "rx_xon_pause_rcvd+rx_xoff_pause_rcvd", 1 },
	{ PORT_TX_PAUSE, "tx_xon_sent+tx_xoff_sent", 1 },
	{ 0 },
};

/* This and qede count bytes and packets for the function's queues, and only trouble for the port. */
static const struct row bnx2x[] = {
	{ PORT_CRC_ERRORS, "rx_crc_errors", 1 },
	{ PORT_RX_DISCARDS, "rx_brb_discard+rx_brb_truncate", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_discards", 1 },
	{ PORT_RX_PAUSE, "rx_pause_frames+pfc_frames_received|rx_pause_frames", 1 },
	{ PORT_TX_PAUSE, "tx_pause_frames+pfc_frames_sent|tx_pause_frames", 1 },
	{ 0 },
};

static const struct row qede[] = {
	{ PORT_CRC_ERRORS, "rx_crc_errors", 1 },
	{ PORT_RX_DISCARDS, "brb_discards+brb_truncates", 1 },
	{ PORT_OUT_OF_BUFFER, "no_buff_discards", 1 },
	{ PORT_RX_PAUSE, "rx_pause_frames+rx_pfc_frames", 1 },
	{ PORT_TX_PAUSE, "tx_pause_frames+tx_pfc_frames", 1 },
	{ 0 },
};

/* The MAC's counters go by number, as the driver's debugfs explains them. CN10K lists none. */
static const struct row octeontx2[] = {
	{ PORT_RX_BYTES, "cgx_rxstat1", 1 },
	{ PORT_TX_BYTES, "cgx_txstat4", 1 },
	{ PORT_RX_PACKETS, "cgx_rxstat0", 1 },
	{ PORT_TX_PACKETS, "cgx_txstat5", 1 },
	{ PORT_CRC_ERRORS, "rx_fcs_errs", 1 },
	{ PORT_RX_DISCARDS, "cgx_rxstat6", 1 },
	{ PORT_RX_PAUSE, "cgx_rxstat2", 1 },
	{ PORT_TX_PAUSE, "cgx_txstat17", 1 },
	{ 0 },
};

/* Its rx_err_pkts has frames that are merely too long, and so says nothing of the cable. */
static const struct row octeon_ep[] = {
	{ PORT_RX_BYTES, "rx_hw_bytes", 1 },
	{ PORT_TX_BYTES, "tx_hw_octs", 1 },
	{ PORT_RX_PACKETS, "rx_hw_pkts", 1 },
	{ PORT_TX_PACKETS, "tx_hw_pkts", 1 },
	{ PORT_RX_DISCARDS, "rx_dropped_pkts_fifo_full", 1 },
	{ PORT_RX_PAUSE, "rx_pause_pkts", 1 },
	{ PORT_TX_PAUSE, "tx_hw_control", 1 },
	{ 0 },
};

/* Only a function that controls the link lists these. port_rx_bytes has bad frames too. */
static const struct row sfc[] = {
	{ PORT_RX_BYTES, "port_rx_good_bytes|port_rx_bytes", 1 },
	{ PORT_TX_BYTES, "port_tx_bytes", 1 },
	{ PORT_RX_PACKETS, "port_rx_good", 1 },
	{ PORT_TX_PACKETS, "port_tx_packets", 1 },
	{ PORT_CRC_ERRORS, "port_rx_bad", 1 },
	{ PORT_FEC_CORRECTED_BLOCKS, "fec_corrected_errors", 1 },
	{ PORT_FEC_UNCORRECTABLE_BLOCKS, "fec_uncorrected_errors", 1 },
	{ PORT_LANE_CORRECTIONS, "fec_corrected_symbols_lane#", MAX_LANES },
	{ PORT_RX_DISCARDS, "port_rx_overflow", 1 },
	{ PORT_OUT_OF_BUFFER, "port_rx_nodesc_drops", 1 },
	{ PORT_RX_PAUSE, "port_rx_pause", 1 },
	{ PORT_TX_PAUSE, "port_tx_pause", 1 },
	{ 0 },
};

/* "ppp" is a pause for one priority. A buffer group that is another port's reads 0. */
static const struct row cxgb4[] = {
	{ PORT_RX_BYTES, "rx_octets_ok", 1 },
	{ PORT_TX_BYTES, "tx_octets_ok", 1 },
	{ PORT_RX_PACKETS, "rx_frames_ok", 1 },
	{ PORT_TX_PACKETS, "tx_frames_ok", 1 },
	{ PORT_CRC_ERRORS, "rx_fcs_errors", 1 },
	{ PORT_SYMBOL_ERRORS, "rx_symbol_errors", 1 },
	{ PORT_RX_DISCARDS, "rx_bg0_frames_dropped+rx_bg1_frames_dropped+rx_bg2_frames_dropped+"
			    "rx_bg3_frames_dropped+rx_bg0_frames_trunc+rx_bg1_frames_trunc+"
			    "rx_bg2_frames_trunc+rx_bg3_frames_trunc", 1 },
	{ PORT_TX_DISCARDS, "tx_frames_dropped", 1 },
	{ PORT_RX_PAUSE, "rx_pause_frames", 1 },
	{ PORT_TX_PAUSE, "tx_pause_frames", 1 },
	{ RX_PFC, "rx_ppp#_frames", PRIORITIES },
	{ TX_PFC, "tx_ppp#_frames", PRIORITIES },
	{ 0 },
};

/* Its frames_rx_pri_N are all frames of a priority, not pauses. hw_rx_over_errors is the queues'. */
static const struct row ionic[] = {
	{ PORT_RX_BYTES, "octets_rx_ok", 1 },
	{ PORT_TX_BYTES, "octets_tx_ok", 1 },
	{ PORT_RX_PACKETS, "frames_rx_ok", 1 },
	{ PORT_TX_PACKETS, "frames_tx_ok", 1 },
	{ PORT_CRC_ERRORS, "frames_rx_bad_fcs", 1 },
	{ PORT_RX_DISCARDS, "frames_rx_dropped", 1 },
	{ PORT_OUT_OF_BUFFER, "hw_rx_over_errors", 1 },
	{ PORT_RX_PAUSE, "frames_rx_pause+frames_rx_pripause", 1 },
	{ PORT_TX_PAUSE, "frames_tx_pause+frames_tx_pripause", 1 },
	{ 0 },
};

/* The hni_ names are files in the PCI device's telemetry folder. */
static const struct row cxi[] = {
	{ PORT_RX_BYTES, "hni_sts_rx_ok_octets", 1 },
	{ PORT_TX_BYTES, "hni_sts_tx_ok_octets", 1 },
	{ PORT_RX_PACKETS, "rx_ok_ieee+rx_ok_opt", 1 },
	{ PORT_TX_PACKETS, "tx_ok_ieee+tx_ok_opt", 1 },
	{ PORT_CRC_ERRORS, "rx_bad_ieee+rx_bad_opt", 1 },
	{ PORT_FEC_CORRECTED_BLOCKS, "corrected_cw", 1 },
	{ PORT_FEC_UNCORRECTABLE_BLOCKS, "uncorrected_cw", 1 },
	{ PORT_LANE_CORRECTIONS, "hni_pcs_fecl_errors_#", MAX_LANES },
	{ RX_PFC, "hni_pause_recv_#", PRIORITIES },
	{ TX_PFC, "hni_pause_xoff_sent_#", PRIORITIES },
	{ 0 },
};

static const struct row ena[] = {
	{ PORT_ALLOWANCE, "bw_in_allowance_exceeded", 1 },
	{ PORT_ALLOWANCE + 1, "bw_out_allowance_exceeded", 1 },
	{ PORT_ALLOWANCE + 2, "pps_allowance_exceeded", 1 },
	{ PORT_ALLOWANCE + 3, "conntrack_allowance_exceeded", 1 },
	{ PORT_ALLOWANCE + 4, "linklocal_allowance_exceeded", 1 },
	{ 0 },
};

/* The clouds show no port. Azure's hc_rx_bytes and the like are the virtual machine's. */
static const struct row mana[] = {
	{ PORT_OUT_OF_BUFFER, "hc_rx_discards_no_wqe", 1 },
	{ 0 },
};

/* Google's rx_dropped has XDP's errors too, and a buffer that it could not post loses nothing. */
static const struct row gve[] = {
	{ PORT_OUT_OF_BUFFER, "rx_skb_alloc_fail", 1 },
	{ 0 },
};

/* DPDK's drivers. This one's bytes have the frame check sequence in them, as a phy's do. */
static const struct row dpdk_em[] = {
	{ PORT_RX_BYTES, "rx_good_bytes", 1 },
	{ PORT_TX_BYTES, "tx_good_bytes", 1 },
	{ PORT_RX_PACKETS, "rx_good_packets", 1 },
	{ PORT_TX_PACKETS, "tx_good_packets", 1 },
	{ 0 },
};

/*
 * Intel's later ones take it out. These are physical functions, and ours alone. A missed frame was
 * on the wire too: igb and ixgbe have it only in their totals, i40e and ice only in the good bytes.
 */
static const struct row dpdk_intel[] = {
	{ PORT_RX_BYTES, "rx_total_bytes+4*rx_total_packets|"
			 "rx_good_bytes+4*rx_good_packets+4*rx_missed_errors", 1 },
	{ PORT_TX_BYTES, "tx_good_bytes+4*tx_good_packets", 1 },
	{ PORT_RX_PACKETS, "rx_total_packets|rx_good_packets+rx_missed_errors", 1 },
	{ PORT_TX_PACKETS, "tx_good_packets", 1 },
	{ PORT_SYMBOL_ERRORS, "rx_illegal_byte_errors", 1 },
	{ PORT_TX_DISCARDS, "tx_link_down_dropped", 1 },
	{ PORT_RX_PAUSE, "rx_xon_packets+rx_xoff_packets", 1 },
	{ PORT_TX_PAUSE, "tx_xon_packets+tx_xoff_packets", 1 },
	{ PORT_CRC_ERRORS, "rx_crc_errors", 1 },
	{ 0 },
};

/*
 * What any driver may offer through netlink, with the groups spelt as ethtool prints them; and
 * imissed and rx_nombuf, as DPDK spells them.
 */
static const struct row standard[] = {
	{ PORT_RX_BYTES, "eth-mac-OctetsReceivedOK", 1 },
	{ PORT_TX_BYTES, "eth-mac-OctetsTransmittedOK", 1 },
	{ PORT_RX_PACKETS, "eth-mac-FramesReceivedOK", 1 },
	{ PORT_TX_PACKETS, "eth-mac-FramesTransmittedOK", 1 },
	{ PORT_CRC_ERRORS, "eth-mac-FrameCheckSequenceErrors", 1 },
	{ PORT_SYMBOL_ERRORS, "eth-phy-SymbolErrorDuringCarrier", 1 },
	{ PORT_FEC_CORRECTIONS, "fec-bits", 1 },
	{ PORT_FEC_CORRECTED_BLOCKS, "fec-corrected", 1 },
	{ PORT_FEC_UNCORRECTABLE_BLOCKS, "fec-uncorrectable", 1 },
	{ PORT_LANE_CORRECTIONS, "fec-bits-#|fec-corrected-#", MAX_LANES },
	{ PORT_RX_PAUSE, "pause-rx", 1 },
	{ PORT_TX_PAUSE, "pause-tx", 1 },
	{ PORT_OUT_OF_BUFFER, "rx_missed_errors+rx_mbuf_allocation_errors", 1 },
	{ PORT_LINK_DOWNS, "link-downs|carrier-downs", 1 },
	{ 0 },
};
/* clang-format on */

static const struct driver {
	const char *name;
	const struct row *rows;
	uint64_t lag; /* of one that copies its counters on a timer */
} drivers[] = {
	{ "mlx5_core", mlx5, 0 },
	{ "mlx5", mlx5, 0 },
	{ "mlx5e_rep", mlx5, 0 },
	{ "ice", ice, 0 },
	{ "i40e", i40e, 0 },
	{ "ixgbe", ixgbe, 0 },
	{ "e1000", e1000, 0 },
	{ "e1000e", e1000, 0 },
	{ "igb", e1000, 0 },
	{ "igc", e1000, 0 },
	{ "iavf", iavf, 2 * SECOND },
	{ "bnxt_en", bnxt, 2 * SECOND },
	{ "tg3", tg3, 2 * SECOND },
	{ "bnx2x", bnx2x, 2 * SECOND },
	{ "qede", qede, 0 },
	{ "rvu-nicpf", octeontx2, 0 },
	{ "octeon_ep", octeon_ep, 0 },
	{ "sfc", sfc, 2 * SECOND },
	{ "cxgb4", cxgb4, 0 },
	{ "ionic", ionic, 2 * SECOND },
	{ "cxi_eth", cxi, 0 },
	{ "ena", ena, 0 },
	{ "mana", mana, 0 },
	{ "gve", gve, 0 },
	{ "net_e1000_em", dpdk_em, 0 },
	{ "net_e1000_igb", dpdk_intel, 0 },
	{ "net_ixgbe", dpdk_intel, 0 },
	{ "net_i40e", dpdk_intel, 0 },
	{ "net_ice", dpdk_intel, 0 },
};

static bool add_terms(char *terms, const struct statistics *statistics, uint64_t *sum)
{
	for (*sum = 0; terms;) {
		const char *name = strsep(&terms, "+");
		bool scaled = name[1] == '*';
		const struct statistic *term =
			statistics_find(statistics, scaled ? name + 2 : name);

		if (!term)
			return false;
		*sum += (scaled ? (uint64_t)(name[0] - '0') : 1) * term->value;
	}
	return true;
}

static bool evaluate(const char *formula, unsigned int number, const struct statistics *statistics,
		     uint64_t *value)
{
	auto_free char *copy = must_strdup(formula);

	for (char *mark = copy; (mark = strchr(mark, '#'));)
		*mark = (char)('0' + number);
	for (char *rest = copy; rest;)
		if (add_terms(strsep(&rest, "|"), statistics, value))
			return true;
	return false;
}

static void apply(const struct row *row, const struct statistics *statistics,
		  struct port_counters *counters)
{
	uint64_t value;

	for (; row->formula; row++)
		for (unsigned int i = 0; i < row->count; i++)
			if (!counters_have(counters, row->counter + i) &&
			    evaluate(row->formula, i, statistics, &value))
				counters_set(counters, row->counter + i, value);
}

static const struct driver *find_driver(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (text_same_key(drivers[i].name, name))
			return &drivers[i];
	return NULL;
}

/* Slingshot answers a failed read with zeroes. A link that was ever up has had good codewords. */
static bool is_blank(const struct driver *driver, const struct statistics *statistics)
{
	const struct statistic *codewords = statistics_find(statistics, "good_cw");

	return driver->rows == cxi && codewords && !codewords->value;
}

/* A virtual function may list the port's counters too, and be unable to read them: they stay 0. */
static bool is_blind(const struct driver *driver, const struct port_counters *counters)
{
	return driver && (driver->rows == mlx5 || driver->rows == ionic) &&
	       counters_have(counters, PORT_RX_BYTES) && counters_have(counters, PORT_TX_BYTES) &&
	       !counters->value[PORT_RX_BYTES] && !counters->value[PORT_TX_BYTES];
}

bool drivers_have_table(const char *driver)
{
	return find_driver(driver);
}

void drivers_add_standard(struct port *port, const struct statistics *statistics)
{
	apply(standard, statistics, &port->counters);
}

void drivers_translate(struct port *port, const struct statistics *statistics)
{
	const struct driver *driver = find_driver(port->driver);

	port->known_driver = driver;
	port->lag = driver ? driver->lag : 0;
	if (driver && !is_blank(driver, statistics))
		apply(driver->rows, statistics, &port->counters);
	if (is_blind(driver, &port->counters))
		port->counters.present &= 1U << PORT_OUT_OF_BUFFER;
	drivers_add_standard(port, statistics);
}
