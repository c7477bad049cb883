AC_PREREQ([2.69])
AC_INIT([Warmwire], [0.1.0], [], [warmwire])
AC_CONFIG_SRCDIR([daemon/warmwired/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([JSON], [json-c >= 0.15])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 245])
PKG_CHECK_MODULES([HTTPD], [libmicrohttpd >= 0.9.74 zlib])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.77])
PKG_CHECK_MODULES([GNUTLS], [gnutls])
AC_ARG_WITH([chart-js],
	[AS_HELP_STRING([--with-chart-js=FILE], [where the daemon finds Chart.js 3 when it runs])],
	[], [with_chart_js=/usr/share/javascript/chart.js/chart.min.js])
AC_SUBST([CHART_JS], [$with_chart_js])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_WITH([rdma],
	[AS_HELP_STRING([--with-rdma], [build the RDMA worker @<:@if rdma-core is found@:>@])],
	[], [with_rdma=auto])
AS_IF([test "$with_rdma" != no],
	[PKG_CHECK_MODULES([RDMA], [librdmacm libibverbs >= 1.11], [with_rdma=yes],
		[AS_IF([test "$with_rdma" = yes], [AC_MSG_ERROR([$RDMA_PKG_ERRORS])], [with_rdma=no])])])
AM_CONDITIONAL([WITH_RDMA], [test "$with_rdma" = yes])

AC_ARG_WITH([ofi],
	[AS_HELP_STRING([--with-ofi], [build the libfabric worker @<:@if libfabric is found@:>@])],
	[], [with_ofi=auto])
AS_IF([test "$with_ofi" != no],
	[PKG_CHECK_MODULES([OFI], [libfabric >= 1.11], [with_ofi=yes],
		[AS_IF([test "$with_ofi" = yes], [AC_MSG_ERROR([$OFI_PKG_ERRORS])], [with_ofi=no])])])
AM_CONDITIONAL([WITH_OFI], [test "$with_ofi" = yes])

AC_ARG_WITH([dpdk],
	[AS_HELP_STRING([--with-dpdk], [build the DPDK worker @<:@if DPDK is found@:>@])],
	[], [with_dpdk=auto])
AS_IF([test "$with_dpdk" != no],
	[PKG_CHECK_MODULES([DPDK], [libdpdk >= 22.11], [with_dpdk=yes],
		[AS_IF([test "$with_dpdk" = yes], [AC_MSG_ERROR([$DPDK_PKG_ERRORS])], [with_dpdk=no])])])
AM_CONDITIONAL([WITH_DPDK], [test "$with_dpdk" = yes])
# Its headers are not ours to warn about.
DPDK_CFLAGS=$(echo " $DPDK_CFLAGS" | $SED 's/ -I/ -isystem /g')

AC_ARG_WITH([cuda],
	[AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [build the GPU module @<:@if a toolkit is found@:>@])],
	[], [with_cuda=auto])
AS_CASE([$with_cuda],
	[no], [cuda_homes=],
	[yes|auto], [cuda_homes="$CUDA_HOME /usr/local/cuda /usr"],
	[cuda_homes=$with_cuda])
AC_ARG_ENABLE([rpath],
	[AS_HELP_STRING([--disable-rpath], [leave it to ld.so.conf to find CUDA])],
	[], [enable_rpath=yes])
have_cuda=no
for cuda_home in $cuda_homes; do
	AC_MSG_CHECKING([for CUDA in $cuda_home])
	CUDA_CFLAGS= CUDA_LIBS="-lcudart -lcublas -lcufft"
	AS_IF([test "$cuda_home" != /usr],
		[cuda_lib=$cuda_home/lib64
		 test -d "$cuda_lib" || cuda_lib=$cuda_home/lib
		 CUDA_CFLAGS="-isystem $cuda_home/include"
		 CUDA_LIBS="-L$cuda_lib $CUDA_LIBS"
		 test "$enable_rpath" = no ||
			CUDA_LIBS="-Wl,--enable-new-dtags,-rpath,$cuda_lib $CUDA_LIBS"])
	saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
	CPPFLAGS="$CPPFLAGS $CUDA_CFLAGS" LIBS="$LIBS $CUDA_LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[
		#include <cublas_v2.h>
		#include <cuda.h>
		#include <cuda_runtime_api.h>
		#include <cufft.h>
		#if CUDART_VERSION < 12000
		#error too old
		#endif
		]], [[return cudaFree(0) + cublasDestroy(0) + cufftDestroy(0);]])], [have_cuda=yes])
	CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
	AC_MSG_RESULT([$have_cuda])
	test "$have_cuda" = no || break
done
AS_CASE([$have_cuda,$with_cuda], [yes,*|no,no|no,auto], [],
	[AC_MSG_ERROR([CUDA 12 or later, with cuBLAS and cuFFT, was not found])])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AM_CONDITIONAL([WITH_CUDA], [test "$have_cuda" = yes])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [make warnings errors])],
	[], [enable_werror=no])
AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])],
	[], [enable_sanitizers=no])
CHECK_CFLAGS=
AS_IF([test "$enable_werror" = yes], [CHECK_CFLAGS="-Werror"])
AS_IF([test "$enable_sanitizers" = yes],
	[CHECK_CFLAGS="$CHECK_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_SUBST([CHECK_CFLAGS])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
		[where the units go @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_ARG_VAR([SUITES], [the folders and files of tests/ that make check runs])
: "${SUITES=system compatibility fleet stress packaging guest}"

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([RDMA: $with_rdma; libfabric: $with_ofi; DPDK: $with_dpdk; CUDA: $have_cuda])
