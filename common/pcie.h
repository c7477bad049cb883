/* The PCIe link of a device. 0 where unknown. */
#pragma once

struct pcie_link {
	double transfers; /* GT/s */
	unsigned int width;
};
