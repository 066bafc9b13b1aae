! What a simulation needs of manifoldc.h, which documents these names. Copy it into your code.
! An array that may be NULL, or whose type the options give, is passed as c_loc(array).
module manifoldc
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int64_t), parameter :: mc_birth = 0, mc_death = 1, mc_merge = 2, mc_split = 3

  ! Fill it with mc_options_init. It may stop short of a later header's.
  type, bind(c) :: mc_options
    integer(c_size_t) :: size
    integer(c_int32_t) :: metric, assign_noise
    type(c_ptr) :: box, weights, potential, groups
    integer(c_size_t) :: n_clusters, n_neighbors
    real(c_double) :: min_cluster_size, scale, delta, tolerance, bandwidth
    real(c_double) :: layer_fraction, min_cluster_fraction
    integer(c_size_t) :: graph_neighbors
    real(c_double) :: reg, decay, noise_threshold, min_gap
    integer(c_size_t) :: box_size, value_size
    integer(c_int64_t) :: row_stride, column_stride
    real(c_double) :: cutoff
    integer(c_size_t) :: min_samples
    real(c_double) :: max_shift
    integer(c_size_t) :: memory
    integer(c_int32_t) :: exact
  end type

  type, bind(c) :: mc_properties
    type(c_ptr) :: sizes = c_null_ptr, masses = c_null_ptr, centers = c_null_ptr
    type(c_ptr) :: gyration = c_null_ptr, radii = c_null_ptr, percolates = c_null_ptr
    type(c_ptr) :: unwrapped = c_null_ptr
  end type

  type, bind(c) :: mc_event
    integer(c_int64_t) :: kind, id, other
  end type

  type, bind(c) :: mc_tracks
    integer(c_size_t) :: n_frames, n_clusters
    type(c_ptr) :: ids, sizes
    integer(c_size_t) :: n_events
    type(c_ptr) :: events
    integer(c_size_t) :: checkpoint_size
    type(c_ptr) :: checkpoint
  end type

  abstract interface
    integer(c_int) function mc_clusterer(workspace, x, n, d, options, labels) bind(c)
      import
      type(c_ptr), value :: workspace, x
      integer(c_size_t), value :: n, d
      type(mc_options), intent(in) :: options
      integer(c_int32_t), intent(out) :: labels(n)
    end function
    type(c_ptr) function mc_constructor() bind(c)
      import
    end function
    subroutine mc_destructor(owner) bind(c)
      import
      type(c_ptr), value :: owner
    end subroutine
    type(c_ptr) function mc_accessor(owner) bind(c)
      import
      type(c_ptr), value :: owner
    end function
  end interface

  procedure(mc_clusterer), bind(c) :: mc_friends_of_friends, mc_ghcpc
  procedure(mc_constructor), bind(c) :: mc_workspace_new, mc_tracker_new
  procedure(mc_destructor), bind(c) :: mc_workspace_free, mc_tracker_free
  procedure(mc_accessor), bind(c) :: mc_last_model, mc_last_tracks, mc_error_detail

  interface
    subroutine mc_options_init(options, size) bind(c)
      import
      type(mc_options), intent(out) :: options
      integer(c_size_t), value :: size
    end subroutine
    subroutine mc_workspace_set_threads(workspace, n_threads) bind(c)
      import
      type(c_ptr), value :: workspace
      integer(c_int), value :: n_threads
    end subroutine
    integer(c_int) function mc_cluster_properties(workspace, x, n, d, options, labels, &
                                                  n_clusters, properties) bind(c)
      import
      type(c_ptr), value :: workspace, x
      integer(c_size_t), value :: n, d, n_clusters
      type(mc_options), intent(in) :: options
      integer(c_int32_t), intent(in) :: labels(n)
      type(mc_properties), intent(in) :: properties
    end function
    integer(c_int) function mc_track(workspace, tracker, model, x, d, options, particle_ids, &
                                     ids) bind(c)
      import
      type(c_ptr), value :: workspace, tracker, model, x, particle_ids, ids
      integer(c_size_t), value :: d
      type(mc_options), intent(in) :: options
    end function
    integer(c_int) function mc_tracker_resume(workspace, tracker, checkpoint, size) bind(c)
      import
      type(c_ptr), value :: workspace, tracker, checkpoint
      integer(c_size_t), value :: size
    end function
  end interface

contains

  ! mc_error_detail as a Fortran string.
  function mc_error_text(workspace) result(text)
    type(c_ptr), intent(in) :: workspace
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(mc_error_detail(workspace), letters, [huge(0)])
    text = ""
    do while (letters(len(text) + 1) /= c_null_char)
      text = text // letters(len(text) + 1)
    end do
  end function
end module
