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

dnl LEFT_OUT(PART, WHY). ./bootstrap repeats these lines of config.log.
AC_DEFUN([LEFT_OUT], [AC_MSG_NOTICE([left out $1: $2])])

dnl WORKER(option, NAME, MODULES) sets NAME_CFLAGS, NAME_LIBS and the conditional WITH_NAME.
AC_DEFUN([WORKER], [
AC_ARG_WITH([$1],
	[AS_HELP_STRING([--with-$1], [build the $2 worker @<:@if its library is found@:>@])],
	[], [with_$1=auto])
AS_IF([test "$with_$1" = no], [LEFT_OUT([$2], [--without-$1 was given])],
	[PKG_CHECK_MODULES([$2], [$3], [with_$1=yes],
		[AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$$2_PKG_ERRORS])])
		 with_$1=no
		 found=$($PKG_CONFIG --modversion m4_bpatsubst([$3], [ .*]) 2>/dev/null)
		 LEFT_OUT([$2], [it needs $3, and pkg-config finds ${found:-none}])])])
AM_CONDITIONAL([WITH_$2], [test "$with_$1" = yes])])

# glibc has these itself from 2.34.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([shm_unlink], [rt])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 245])
PKG_CHECK_MODULES([HTTPD], [libmicrohttpd >= 0.9.72 zlib])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.32])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.74])
PKG_CHECK_MODULES([GNUTLS], [gnutls])
AC_ARG_WITH([chart-js],
	[AS_HELP_STRING([--with-chart-js=FILE], [where the daemon finds Chart.js 3 when it runs])],
	[], [with_chart_js=/usr/share/javascript/chart.js/chart.min.js])
AC_SUBST([CHART_JS], [$with_chart_js])
AC_ARG_WITH([bundled-chart-js],
	[AS_HELP_STRING([--with-bundled-chart-js=FILE], [build this Chart.js 3 into the daemon])],
	[], [with_bundled_chart_js=no])
AS_IF([test "$with_bundled_chart_js" = no],
	[AS_IF([! grep -qsF 'Chart.js v3.' "$with_chart_js"],
		[LEFT_OUT([the charts], [the page needs Chart.js 3 in $with_chart_js])])],
	[grep -qsF 'Chart.js v3.' "$with_bundled_chart_js"],
	[bundled=$(realpath "$with_bundled_chart_js")
	 AC_DEFINE_UNQUOTED([BUNDLED_CHART_JS], ["$bundled"])],
	[AC_MSG_ERROR([$with_bundled_chart_js is not Chart.js 3])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

WORKER([rdma], [RDMA], [libibverbs >= 1.11 librdmacm])
PKG_CHECK_EXISTS([libibverbs < 1.12], [AC_DEFINE([VERBS_LACK_DMABUF])])
WORKER([ofi], [OFI], [libfabric >= 1.11])
WORKER([dpdk], [DPDK], [libdpdk >= 21.11])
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
AS_CASE([$have_cuda,$with_cuda], [yes,*], [],
	[no,no], [LEFT_OUT([the GPU module], [--without-cuda was given])],
	[no,auto], [LEFT_OUT([the GPU module], [there is no CUDA 12 or later in /usr/local/cuda, /usr or \$CUDA_HOME])],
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
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
	#if __GNUC__ < 12 && !defined(__clang__)
	#error it takes a compound literal in a designated initializer for a positional one
	#endif
	]])], [], [CHECK_CFLAGS="$CHECK_CFLAGS -Wno-missing-field-initializers"])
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
