! Find, measure and track droplets inside a simulation's loop, as examples/c/droplets.c does.
! gfortran examples/fortran/{manifoldc,droplets}.f90 $(python -m manifoldc --libs) -o droplets
program droplets
  use, intrinsic :: iso_c_binding
  use manifoldc
  implicit none

  integer(c_size_t), parameter :: n = 640, d = 3, smallest = 20
  real(c_float), target :: x(n, d)
  real(c_double), target :: cell(d, d), centers(d, n / smallest), radii(n / smallest)
  integer(c_int64_t), target :: particle_ids(n)
  integer(c_int32_t) :: labels(n)
  type(c_ptr) :: workspace, tracker
  type(mc_options) :: options
  type(mc_properties) :: wanted
  type(mc_tracks), pointer :: tracks
  integer :: frame, i

  cell = reshape([30, 0, 0, 0, 30, 0, 15, 0, 25], [d, d])  ! Each column is one of its vectors.
  particle_ids = [(i, i = 1, n)]
  workspace = mc_workspace_new()
  tracker = mc_tracker_new()
  wanted%centers = c_loc(centers)
  wanted%radii = c_loc(radii)
  call mc_options_init(options, c_sizeof(options))
  options%cutoff = 1.5
  options%min_cluster_size = smallest
  options%box = c_loc(cell)
  options%box_size = d * d
  options%value_size = c_sizeof(x(1, 1))  ! x(n, d) is read where it lies.
  options%row_stride = c_sizeof(x(1, 1))
  options%column_stride = n * c_sizeof(x(1, 1))

  do frame = 0, 8
    call advance()
    call check(mc_friends_of_friends(workspace, c_loc(x), n, d, options, labels))
    call check(mc_track(workspace, tracker, mc_last_model(workspace), c_loc(x), d, options, &
                        c_loc(particle_ids), c_null_ptr))
    call c_f_pointer(mc_last_tracks(tracker), tracks)
    call check(mc_cluster_properties(workspace, c_loc(x), n, d, options, labels, &
                                     tracks%n_clusters, wanted))
    call report()
  end do
  call mc_tracker_free(tracker)
  call mc_workspace_free(workspace)

contains

  ! Stands in for a simulation's step: two cubes of liquid, and a vapour. The smaller cube drifts
  ! through a wall of the box and into the larger.
  subroutine advance()
    call fill(1, 343, 7, 1, [5, 1, 1])
    call fill(344, 559, 6, 1, [22 + frame, 1, 1])
    call fill(560, 640, 5, 4, [0, 11, 1])
  end subroutine

  subroutine fill(first, last, side, spacing, corner)
    integer, intent(in) :: first, last, side, spacing, corner(d)
    integer :: place
    do place = 0, last - first
      x(first + place, :) = corner + spacing * modulo(place / [1, side, side**2], side)
    end do
  end subroutine

  subroutine report()
    character(5), parameter :: kinds(0:3) = ["birth", "death", "merge", "split"]
    type(mc_event), pointer :: events(:)
    integer(c_int64_t), pointer :: ids(:)
    real(c_double), pointer :: sizes(:)
    integer :: k
    call c_f_pointer(tracks%events, events, [tracks%n_events])
    call c_f_pointer(tracks%ids, ids, [tracks%n_clusters])
    call c_f_pointer(tracks%sizes, sizes, [tracks%n_clusters])
    do k = 1, size(events)
      print "('frame ', i0, ': ', a, ' of ', i0, :, ' and ', i0)", frame, kinds(events(k)%kind), &
        events(k)%id, pack([events(k)%other], events(k)%other >= 0)
    end do
    if (modulo(frame, 4) /= 0) return
    do k = 1, size(ids)
      print "('frame ', i0, ': droplet ', i0, ' has ', i0, a, f0.1, ', radius ', f0.1)", &
        frame, ids(k), nint(sizes(k)), " particles at x = ", centers(1, k), radii(k)
    end do
  end subroutine

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    print "(a)", mc_error_text(workspace)
    error stop
  end subroutine
end program
