# --without rdma, ofi, dpdk or charts leaves that out. --with cuda adds the GPU module, for which
# NVIDIA's toolkit must be in /usr/local/cuda or $CUDA_HOME.
%bcond_without rdma
%bcond_without ofi
%bcond_without dpdk
%bcond_without charts
%bcond_with cuda

%global chart_js_version 3.9.1

# Optimising at link time loses track of the page's files in exporters/web.c.
%global _lto_cflags %{nil}

# NVIDIA's libraries are often installed without rpm's knowledge.
%global __requires_exclude ^lib(cudart|cublas|cufft)\\.so

Name:           warmwire
Version:        0.1.0
Release:        1%{?dist}
Summary:        Daemon that keeps network links warm and measures them
License:        Apache-2.0%{?with_charts: AND MIT}
Source0:        warmwire-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  systemd-rpm-macros
Requires:       /usr/bin/kill
Recommends:     iproute
%{?systemd_ordering}

%if %{with charts}
# Neither RHEL nor SLES has Chart.js. "npm pack chart.js@VERSION" writes this file.
Source1:        chart.js-%{chart_js_version}.tgz
Provides:       bundled(npm(chart.js)) = %{chart_js_version}
%endif

%description
Warmwire keeps traffic flowing on pinned cores, and measures throughput, loss,
round trips, CPU time and the NIC's counters for Prometheus. Its sweeps say
when a link has got worse, and what changed on the host.

This package has the daemon, its command line, and the TCP and UDP transports.

%if %{with rdma}
%package rdma
Summary:        RDMA transport for Warmwire
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(librdmacm)
Requires:       warmwire%{?_isa} = %{version}-%{release}

%description rdma
Lets Warmwire keep RoCE and InfiniBand links warm, and measure them. Under
systemd it needs the drop-in /usr/share/warmwire/drop-ins/rdma.conf.
%endif

%if %{with ofi}
%package ofi
Summary:        libfabric transport for Warmwire
BuildRequires:  pkgconfig(libfabric)
Requires:       warmwire%{?_isa} = %{version}-%{release}

%description ofi
Lets Warmwire keep Slingshot and EFA links warm, and measure them, with the
libfabric that their vendors install. Under systemd it needs the drop-in
/usr/share/warmwire/drop-ins/ofi.conf.
%endif

%if %{with dpdk}
%package dpdk
Summary:        DPDK transport for Warmwire
BuildRequires:  pkgconfig(libdpdk)
Requires:       warmwire%{?_isa} = %{version}-%{release}
# It has the drivers, which DPDK loads when it starts.
Recommends:     dpdk

%description dpdk
Lets Warmwire send raw Ethernet frames through DPDK, and account for each of
them.
%endif

%if %{with cuda}
%package cuda
Summary:        GPU work and GPU memory for Warmwire
Requires:       warmwire%{?_isa} = %{version}-%{release}

%description cuda
Lets Warmwire run GEMM and FFT on what it receives, and use GPU memory. It
needs NVIDIA's driver, and the CUDA runtime, cuBLAS and cuFFT of the major
version that it was built with.
%endif

%prep
%setup -q
%if %{with charts}
tar -xzOf %{SOURCE1} package/dist/chart.min.js >chart.min.js
tar -xzOf %{SOURCE1} package/LICENSE.md >LICENSE.chart.js
%endif

%build
%configure --disable-rpath --with-systemdsystemunitdir=%{_unitdir} \
	--with%{!?with_rdma:out}-rdma \
	--with%{!?with_ofi:out}-ofi \
	--with%{!?with_dpdk:out}-dpdk \
	--with%{!?with_cuda:out}-cuda \
	%{?with_charts:--with-bundled-chart-js=chart.min.js}
%make_build

%install
%make_install
rm -r docs/man

%post
%systemd_post warmwire.service

%preun
%systemd_preun warmwire.socket warmwire.service warmwire-loopback.service

%postun
%systemd_postun_with_restart warmwire.service

%files
%license LICENSE*
%doc README.md docs
%dir %{_sysconfdir}/warmwire
%config(noreplace) %{_sysconfdir}/warmwire/warmwire.conf
%{_bindir}/warmwire
%{_sbindir}/warmwired
%dir %{_libexecdir}/warmwire
%{_libexecdir}/warmwire/warmwire-probe
%{_libexecdir}/warmwire/warmwire-socket
%{_unitdir}/warmwire*
%{_datadir}/warmwire
%{_datadir}/bash-completion/completions/warmwire*
%{_mandir}/man?/warmwire*

%if %{with rdma}
%files rdma
%{_libexecdir}/warmwire/warmwire-rdma
%endif

%if %{with ofi}
%files ofi
%{_libexecdir}/warmwire/warmwire-ofi
%endif

%if %{with dpdk}
%files dpdk
%{_libexecdir}/warmwire/warmwire-dpdk
%endif

%if %{with cuda}
%files cuda
%{_libexecdir}/warmwire/warmwire-gpu-test
%{_libexecdir}/warmwire/warmwire-gpu.so
%endif
