"""Registration: find the rotation between the views of one fruit.

`pose_graph.register_views` is the entry. It uses the other modules in this order:

1. `texture` projects each view's skin onto a plane and removes the shading.
2. `coarse` scores two views at all rotations, on the points that `overlap` gives.
3. `refine` improves the best rotation by Gauss-Newton steps.
4. `pairwise` chooses which pairs to try, and accepts or rejects each result.
5. `pose_graph` joins the accepted pairs into one rotation for each view.

In a video, `rolling` finds the rotations beforehand, from the frames between the views.

`opposite` then finds two views that could not be registered because they show opposite sides.
"""
