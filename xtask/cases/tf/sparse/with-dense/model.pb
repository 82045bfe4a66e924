
;
xPlaceholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_2Placeholder*
dtype0	*
shape:ÿÿÿÿÿÿÿÿÿ
=
x_3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
E
SparseDenseCwiseAddSparseDenseCwiseAddxx_1x_2x_3*
T0
9
x_4Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
E
SparseDenseCwiseDivSparseDenseCwiseDivxx_1x_2x_4*
T0
=
x_5Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
E
SparseDenseCwiseMulSparseDenseCwiseMulxx_1x_2x_5*
T0"ª