! gfortran examples/fortran/droplets.f90 $(python -m manifoldc --libs) -o droplets
program droplets
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function mc_workspace_new() bind(c)
      import
    end function
    subroutine mc_workspace_free(workspace) bind(c)
      import
      type(c_ptr), value :: workspace
    end subroutine
    integer(c_int) function mc_ghcpc(workspace, x, n, d, options, labels) bind(c)
      import
      type(c_ptr), value :: workspace, options
      integer(c_size_t), value :: n, d
      real(c_double), intent(in) :: x(d, n)  ! a Fortran column is a C row
      integer(c_int32_t), intent(out) :: labels(n)
    end function
  end interface

  integer(c_size_t), parameter :: n = 400, d = 3
  real(c_double) :: x(d, n)
  integer(c_int32_t) :: labels(n)
  type(c_ptr) :: workspace
  integer :: i

  do i = 1, n  ! two evenly filled cubes
    x(:, i) = modulo(i * [0.8191725d0, 0.6710436d0, 0.5497005d0], 1d0) + merge(0, 5, i <= 250)
  end do

  workspace = mc_workspace_new()
  if (mc_ghcpc(workspace, x, n, d, c_null_ptr, labels) /= 0) error stop "clustering failed"
  call mc_workspace_free(workspace)
  print "(i0, a, i0)", maxval(labels) + 1, " clusters, the largest of ", count(labels == 0)
end program
